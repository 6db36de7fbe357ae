"""show and explain."""

import sys
from typing import Annotated

import typer

from ibdoctor.cli import options
from ibdoctor.cli.console import Spinner, printing
from ibdoctor.config import suggestion
from ibdoctor.describe.device import make_dossier
from ibdoctor.errors import IbdoctorError
from ibdoctor.pipeline import examine, read_settings
from ibdoctor.report import device
from ibdoctor.report.explain import one_rule, rule_list
from ibdoctor.rules import all_rules


def show(
    name: Annotated[str, typer.Argument(help="A host, switch or adapter, by name, GUID or LID.")],
    paths: options.Paths,
    port: Annotated[
        str | None, typer.Option(metavar="N", help="Only this port, by number or chassis label.")
    ] = None,
    format: options.PlainFormat = options.Plain.TERMINAL,
    config: options.ConfigFile = None,
    baseline: options.Baseline = None,
    plan: options.PlanFile = None,
    node_name_map: options.NameMap = None,
) -> None:
    with Spinner() as progress:
        diagnosis = examine(paths, read_settings(config, node_name_map, plan, baseline), progress)
    dossier = make_dossier(name, port, diagnosis)
    with printing():
        if format is options.Plain.JSON:
            sys.stdout.write(device.render_json(dossier))
        else:
            device.screen_of(dossier).show()


def _rule_ids(incomplete: str) -> list[str]:
    return [rule for rule in all_rules() if rule.startswith(incomplete)]


def explain(
    rule: Annotated[
        str | None, typer.Argument(help="A rule's id, or a finding's.", autocompletion=_rule_ids)
    ] = None,
) -> None:
    rules = all_rules()
    found = rule and (rules.get(rule) or rules.get(rule.rpartition("-")[0]))
    if rule and not found:
        raise IbdoctorError(f'there is no rule "{rule}"{suggestion(rule, list(rules))}')
    with printing():
        (
            one_rule(found.id, found.about) if found else rule_list({id: rules[id].about for id in rules})
        ).show()
