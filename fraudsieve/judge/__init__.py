"""From scores to decisions and figures: calibration, thresholds, metrics, drift and promotion."""
