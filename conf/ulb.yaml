# The card transactions of Worldline and the ULB Machine Learning Group.
columns:
  label: Class
  time: Time
  amount: Amount
