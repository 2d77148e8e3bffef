import json
import re

import pytest

from cukiln.logs.rules import load_rules

RULES = load_rules().rules
OWN = """
rules:
- kind: licence-server
  cause: direct
  when: ["FLEXlm"]
  match: 'checkout denied for (?P<arch>sm_\\d+)'
  hint: Start the licence server.
  example: FLEXlm checkout denied for sm_80
silence:
- {kind: "fuzzed-*", reason: checked}
"""


def named(rules):
    return pytest.mark.parametrize("rule", rules, ids=lambda rule: rule.kind)


@named(RULES)
def test_rule_matches_its_example(rule):
    assert any(rule.matches(line) for line in rule.example.encode().splitlines())


@named([rule for rule in RULES if rule.role == "finding"])
def test_no_other_rule_takes_the_example(rule, read):
    analysis = read(f"+ run\n{rule.example}\n", failed=bool(rule.cause))
    [own] = [finding.hint for finding in analysis.findings if finding.kind == rule.kind][:1]
    assert own or not rule.hint
    assert not re.search(r"(?<![%$])\{\w+\}", own or "")
    assert (analysis.cause and analysis.cause.kind) == (rule.cause and rule.kind)


def test_own_rules_and_silences(cukiln, write):
    log = write("Hunk #1 succeeded at 2 with fuzz 1.\nFLEXlm checkout denied for sm_90\nmake: *** [all] Error 1\n")
    plain = json.loads(cukiln("logs", log, "--json").stdout)
    assert (plain["cause"]["guess"], len(plain["findings"])) == (True, 2)
    own = json.loads(cukiln("logs", log, "--json", "--rules", write(OWN, "rules.yaml")).stdout)
    assert (own["cause"]["kind"], own["cause"]["arch"]) == ("licence-server", "sm_90")
    assert [finding["kind"] for finding in own["findings"]] == ["licence-server"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OWN.replace("denied for sm_80", "fine"), "does not match its own example"),
        (OWN.replace("(?P<arch>", "((?P<arch>"), "bad pattern"),
        (OWN.replace("cause:", "couse:"), "unknown field `couse`"),
        (OWN.replace("cause: direct", "role: fact"), "only built-in rules"),
        ("silence: [{}]", "needs a kind"),
        ("a: &a [1]\nb: *a", "no aliases"),
        ("[" * 50, "levels"),
        ("#" * (1 << 21), "at most 1 MiB"),
        ("rules: !!python/object:os.getcwd {}", "constructor"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_rule_files(cukiln, write, text, message):
    result = cukiln("logs", write(""), "--rules", write(text, "rules.yaml"))
    assert result.exit_code == 2
    assert message in result.stderr
