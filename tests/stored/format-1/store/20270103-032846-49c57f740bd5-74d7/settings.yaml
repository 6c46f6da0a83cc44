seed: 0
paths:
  data: /example/data
  test: null
  store: /example/store
columns:
  label: Class
  positive: null
  time: auto
  time_format: null
  time_unit: auto
  amount: auto
  card: null
  weight: null
  id: []
  exclude: []
  keep: []
  text: []
csv:
  separator: null
  decimal: null
  header_line: null
  encoding: utf-8
window:
  length: null
  delay: 0.0
  as_of: null
  align: 0.0
split:
  test: 0.2
  validation: 0.2
  gap: 0.0
undersample:
  enabled: true
  legitimate_rows: 20000
  fraud_rows: 12000
  ratio: null
  reweight: true
smote:
  enabled: true
  factor: auto
  neighbours: 5
  share_weight: true
  max_rows: 10000
sieve:
  enabled: true
  legitimate_rows: auto
model:
  solver: landmarks
  kernel: rbf
  c: auto
  gamma: auto
  class_weight: auto
  transform: auto
  smoothing: auto
  centres: 12
  kernel_signals: 24
  trees: 20
  tree_depth: 3
  pairs: 4
  max_iterations: 100
  exact_rows: 10000
tuning:
  enabled: false
  folds: auto
  budget: 16
threshold:
  policy: f1
  target: null
  alert_cost: 5.0
  fraud_cost: 100.0
metrics:
  top_k:
  - 10
  - 100
  - 1000
  top_cards: 100
compare:
  legitimate_rows: 40000
promotion:
  enabled: true
  min_average_precision: 0.0
  min_roc_auc: 0.6
  tolerance: 0.005
