#!/usr/bin/python3
"""Takes each rule out of a copy of the program, and shows that its test in tests/e2e/test_rules.py then fails."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
COPY = ROOT / "build" / "without-rules"


class Rule(NamedTuple):
    test: str
    file: str
    code: str
    without: str


MERGE, EXPORT, IMPORT = "hub/merge/merge.c", "hub/flows/export/", "hub/flows/import/"
RULES = [
    Rule("judged_by_when", MERGE, "row->stamp_us ? row->stamp_us - merge->skew_us : merge->now_us", "merge->now_us"),
    Rule("agrees_with_the_hub", MERGE, "!cell->given || policy_prefers(", "!cell->given && policy_prefers("),
    Rule("neither_merged", EXPORT + "shipment.c", "(LINK_IMPORT_REJECT | LINK_IN_DOUBT)", "LINK_IN_DOUBT"),
    Rule("manual_conflict", EXPORT + "plan.c", "(SLOT_OWED | SLOT_DISPUTED)) ==", "SLOT_OWED) =="),
    Rule("keep_its_record", IMPORT + "matching.c", "Claim highest = CLAIM_GONE", "Claim highest = CLAIM_LIVE"),
    Rule("waits_for_a_rejected_row", EXPORT + "plan.c", "!value_is_null(twins[i])", "false"),
    Rule("came_after_the_import and match", EXPORT + "lineup.c", "!flow->writing->knows_newcomers", "false"),
    Rule(
        "its_system_lacks",
        IMPORT + "removal.c",
        "!flow->entity->fields[i].derived",
        "flow->binding->sources[i].column",
    ),
    Rule("comes_back_with_its_children", "hub/ledger/family.c", "child->deleted_us == parent_deleted_us", "false"),
    Rule("cannot_see", IMPORT + "removal.c", "family_keep_parents(", "true || family_keep_parents("),
    Rule("held_with_its_childrens", IMPORT + "removal.c", "ok && pass_obstacles(list, error)", "ok"),
    Rule("given_a_linked_key", EXPORT + "outcome.c", "record_void(records, holders[i], binding);", ""),
    Rule("settled_first", "hub/flows/receipts.c", "bool happened = ", "bool happened = false && "),
    Rule("keeps_later_edits_owed", EXPORT + "outcome.c", "bool owed = ", "bool owed = false && "),
    Rule("one_instant", "connectors/postgres/postgres.c", "REPEATABLE READ", "READ COMMITTED"),
    Rule("kept_even_if", EXPORT + "shipment.c", "intake_merge(flow, merge, records, record, row);", ""),
    Rule("left_to_the_next_import", EXPORT + "shipment.c", " || references_unknown(flow, record, row)", ""),
    Rule("only_read_since", IMPORT + "intake.c", "owes_receipt |= result != 0", "owes_receipt |= false"),
]


def run_tests(selection: str) -> int:
    """Gives pytest's exit status: 1 if a test failed."""
    subprocess.run(["cmake", "--build", "build", "--target", "navette"], cwd=COPY, check=True, capture_output=True)
    pytest = [sys.executable, "-B", "-m", "pytest", "-qx", "tests/e2e/test_rules.py", "-k", selection]
    environment = {**os.environ, "NAVETTE": str(COPY / "build" / "navette")}
    return subprocess.run(pytest, cwd=COPY, env=environment, capture_output=True).returncode


def goes_red(rule: Rule) -> bool:
    path = COPY / rule.file
    source = path.read_text()
    if source.count(rule.code) != 1:
        sys.exit(f"{rule.file} does not have this just once: {rule.code}")
    path.write_text(source.replace(rule.code, rule.without))
    has_failed = run_tests(rule.test) == 1
    path.write_text(source)
    print(f"{'red' if has_failed else 'STILL GREEN':12}{rule.test}", flush=True)
    return has_failed


def main() -> None:
    rules = [rule for rule in RULES if rule.test in sys.argv[1:] or len(sys.argv) == 1]
    shutil.rmtree(COPY, ignore_errors=True)
    shutil.copytree(ROOT, COPY, ignore=lambda folder, _: ["build", ".git"] if Path(folder) == ROOT else [])
    subprocess.run(["cmake", "-G", "Ninja", "-B", "build"], cwd=COPY, check=True, stdout=subprocess.DEVNULL)
    if run_tests("") != 0:
        sys.exit("the tests fail with every rule in place")
    sys.exit(not all([goes_red(rule) for rule in rules]))


if __name__ == "__main__":
    main()
