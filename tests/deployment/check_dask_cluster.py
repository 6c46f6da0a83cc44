"""Validates a DaskCluster against the operator's CRD: python check_dask_cluster.py CRD MANIFEST."""

import sys
from pathlib import Path

import jsonschema
import yaml


def closed(schema):
    """Refuses unknown fields, as kubectl does."""
    if not isinstance(schema, dict):
        return schema
    schema = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False} | schema if "properties" in schema else schema


if __name__ == "__main__":
    crd, manifest = (yaml.safe_load(Path(name).read_text()) for name in sys.argv[1:])
    versions = {f"{crd['spec']['group']}/{version['name']}": version for version in crd["spec"]["versions"]}
    assert manifest["kind"] == crd["spec"]["names"]["kind"]
    schema = closed(versions[manifest["apiVersion"]]["schema"]["openAPIV3Schema"]["properties"]["spec"])
    errors = jsonschema.Draft4Validator(schema).iter_errors(manifest["spec"])
    sys.exit("\n".join(f"{error.json_path}: {error.message}" for error in errors) or None)
