"""show and explain."""

from typing import Annotated

import typer

from ibdoctor.cli import options
from ibdoctor.cli.console import Spinner, language, printing
from ibdoctor.config import suggestion
from ibdoctor.describe.device import make_dossier
from ibdoctor.errors import IbdoctorError
from ibdoctor.pipeline import examine, read_settings
from ibdoctor.report import device
from ibdoctor.report.explain import one_rule, rule_list
from ibdoctor.report.language import speaking
from ibdoctor.rules import all_rules


def show(
    name: Annotated[str, typer.Argument(help="A host, switch or adapter, by name, GUID or LID.")],
    paths: options.Paths,
    port: Annotated[
        str | None, typer.Option(metavar="N", help="Only this port, by number or chassis label.")
    ] = None,
    baseline: options.Baseline = None,
    plan: options.PlanFile = None,
    *,
    answering: options.Answering,
) -> None:
    settings = read_settings(answering.config, answering.node_name_map, plan, baseline)
    with Spinner() as progress:
        diagnosis = examine(paths, settings, progress)
    dossier = make_dossier(name, port, diagnosis)
    answering.print(settings.config, lambda: device.screen_of(dossier), lambda: device.render_json(dossier))


def _rule_ids(incomplete: str) -> list[str]:
    return [rule for rule in all_rules() if rule.startswith(incomplete)]


def explain(
    rule: Annotated[
        str | None, typer.Argument(help="A rule's id, or a finding's.", autocompletion=_rule_ids)
    ] = None,
    config: options.ConfigFile = None,
    lang: options.Lang = None,
) -> None:
    rules = all_rules()
    found = rule and (rules.get(rule) or rules.get(rule.rpartition("-")[0]))
    if rule and not found:
        raise IbdoctorError(f'there is no rule "{rule}"{suggestion(rule, list(rules))}')
    with printing(), speaking(language(lang or read_settings(config).config.lang)):
        (
            one_rule(found.id, found.about) if found else rule_list({id: rules[id].about for id in rules})
        ).show()
