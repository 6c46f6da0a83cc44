"""The definitions in docker/, as plain data."""

import re
from pathlib import Path

import yaml

DOCKER = Path(__file__).parents[2] / "docker"
TRAINING = {"Data": "lake/labelled", "Store": "models/store"}
SCORING = {"Command": "score", "Data": "lake/incoming", "Store": "models/store", "Scores": "results/scores"}


class _Loader(yaml.SafeLoader):
    """Reads CloudFormation's `!Name value` as `{"!Name": value}`."""


_Loader.add_multi_constructor(
    "!", lambda loader, name, node: {f"!{name}": getattr(loader, f"construct_{node.id}")(node)}
)
TEMPLATE = yaml.load((DOCKER / "aws-batch.yaml").read_text(), _Loader)
SERVICES = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]
KUBERNETES = {
    each["kind"]: each for file in (DOCKER / "kubernetes").iterdir() for each in yaml.safe_load_all(file.read_text())
}


def stack(**parameters):
    """Each resource's properties, as CloudFormation works them out. What only AWS knows stays as its name."""
    for name, value in parameters.items():
        assert re.fullmatch(TEMPLATE["Parameters"][name].get("AllowedPattern", ".*"), value)
    values = {name: each.get("Default", name) for name, each in TEMPLATE["Parameters"].items()} | parameters
    values |= {"AWS::Partition": "aws", "AWS::NoValue": None}

    def substituted(text, more=None):
        return re.sub(r"\$\{(.*?)}", lambda match: (values | (more or {})).get(match[1], match[1]), text)

    functions = {
        "!Ref": lambda name: values.get(name, name),
        "!GetAtt": str,
        "!Sub": substituted,
        "!Split": lambda separator, text: text.split(separator),
        "!Select": lambda at, items: items[at],
        "!Equals": lambda one, other: one == other,
        "!If": lambda name, yes, no: yes if resolved(TEMPLATE["Conditions"][name]) else no,
        "!FindInMap": lambda name, key, field: TEMPLATE["Mappings"][name][key][field],
    }

    def resolved(node):
        if isinstance(node, list):
            return [resolved(item) for item in node]
        if not isinstance(node, dict):
            return node
        node = {key: resolved(value) for key, value in node.items()}
        name, given = next(iter(node.items()))
        if not name.startswith("!"):
            return node
        return functions[name](*given) if isinstance(given, list) else functions[name](given)

    return {name: resolved(resource["Properties"]) for name, resource in TEMPLATE["Resources"].items()}


def batch_job(resources):
    """The job's arguments and environment."""
    container = resources["Job"]["ContainerProperties"]
    return container["Command"], {each["Name"]: each["Value"] for each in container["Environment"] if each}
