import pandas as pd
import pytest
from sklearn.metrics import average_precision_score
from support import same_figures, uses

from fraudsieve import InputError, flows


def test_ulb(public_data, tmp_path):
    test = flows.train(public_data / "ulb", tmp_path / "runs", config="ulb")["test"]
    assert (test["rows"], test["frauds"]) == (56_962, 75)
    assert test["average_precision"] >= 0.80
    flows.score(public_data / "ulb", tmp_path / "runs", tmp_path / "scores", settings={"columns.id": ["Time", "Class"]})
    scored = pd.read_parquet(tmp_path / "scores").sort_values("Time")[-56_962:]
    assert average_precision_score(scored["Class"], scored["score"]) == pytest.approx(
        test["average_precision"], abs=1e-5
    )


@pytest.mark.parametrize(
    ("name", "separator", "label"), [("creditcard-slice.csv", ",", "Class"), ("claims.csv", ";", "FraudFound_P")]
)
def test_published_files_equal_a_clean_copy(public_data, tmp_path, name, separator, label):
    published = public_data / "as-published" / name
    pd.read_csv(published, sep=separator).to_parquet(tmp_path / "clean.parquet")
    same_figures(
        *(
            flows.train(data, tmp_path / "runs", settings={"columns.label": label})
            for data in (published, tmp_path / "clean.parquet")
        )
    )


@pytest.mark.parametrize(
    ("name", "label", "identifier"), [("claims", "FraudFound_P", "PolicyNumber"), ("loans", "SeriousDlqin2yrs", "id")]
)
def test_a_label_and_an_id_are_enough(public_data, tmp_path, name, label, identifier):
    settings = {"columns": {"label": label, "id": identifier}}
    metrics = flows.train(
        public_data / name / "train.parquet", tmp_path, public_data / name / "test.parquet", settings=settings
    )
    assert metrics["test"]["roc_auc"] > 0.78
    assert "left out" not in uses(metrics).values()


def test_handbook(public_data, tmp_path):
    with pytest.raises(InputError, match="TX_FRAUD_SCENARIO"):
        flows.train(public_data / "handbook", tmp_path, settings={"columns.label": "TX_FRAUD"})
    metrics = flows.train(public_data / "handbook", tmp_path, config="handbook")
    features = {name for name, use in uses(metrics).items() if use in ("number", "text")}
    assert len(features) == 15
    assert not features & {"TRANSACTION_ID", "CUSTOMER_ID", "TERMINAL_ID", "TX_FRAUD_SCENARIO", "date"}
    assert metrics["calibration"]["expected_frauds"] == pytest.approx(metrics["test"]["frauds"], rel=0.15)
