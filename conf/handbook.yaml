# The simulated transactions of the Fraud Detection Handbook (Le Borgne et al.), with the book's features.
columns:
  label: TX_FRAUD
  time: TX_DATETIME
  amount: TX_AMOUNT
  card: CUSTOMER_ID
  id: [TRANSACTION_ID]
  # Patterns, because not every export has these columns. The scenario gives the label away.
  exclude: ["TX_FRAUD_SCENARIO*", "*TERMINAL_ID", "TX_TIME_*"]
