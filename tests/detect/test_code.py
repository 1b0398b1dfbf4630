"""Solutions and rollouts that do not quote their task."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from decontam_spark import Decontaminator

BUOYS = {
    "question_title": "fewest-buoys-to-mark-a-winding-channel",
    "question_content": "A pilot must mark every bend of a channel. Return how few buoys will do.\n"
    "Input: bends = [4,19,7], reach = 5\nOutput: 2",
    "starter_code": "class Solution:\n    def fewestBuoys(self, bends: List[int], reach: int) -> int:\n",
}
SLUICE = {
    "prompt": 'def sluice_openings(levels):\n    """A keeper opens the sluice whenever the water has risen twice '
    "running and stands above forty marks.\n    Count the openings during one night.\n"
    '    >>> sluice_openings([38, 41, 47, 12, 55])\n    1\n    """\n',
    "entry_point": "sluice_openings",
    "canonical_solution": "    total = 0\n    for i in range(2, len(levels)):\n"
    "        if levels[i - 2] < levels[i - 1] < levels[i] and levels[i] > 40:\n            total += 1\n"
    "    return total\n",
}
SEARCH = """def binary_search(values, wanted):
    low, high = 0, len(values) - 1
    while low <= high:
        middle = (low + high) // 2
        if values[middle] == wanted:
            return middle
        low, high = (middle + 1, high) if values[middle] < wanted else (low, middle - 1)
    return -1
"""
REFUND = {
    "instruction": "You are Ilse Brandt. You want your money back for the cracked teapot, and will take no voucher.",
    "actions": [{"name": "refund", "kwargs": {"user_id": "ilse_brandt_5530", "order_id": "#W7302918"}}],
}
SCRIPT = "n = int(input())\nbends = sorted(map(int, input().split()))\nprint(len(bends) // n)\n"


def reasons(item, text):
    return [leak["reason"] for leak in Decontaminator([item]).check(text).leaks if leak["kind"] == "rewrite"]


@pytest.mark.parametrize(
    "text",
    [
        "class Solution:\n    def fewestBuoys(self, bends, reach):\n        return len(bends) // reach\n",
        "impl Solution {\n    pub fn fewest_buoys(bends: Vec<i32>, reach: i32) -> i32 { reach + 1 - 2 }\n}",
        f"# 3120. Fewest Buoys to Mark a Winding Channel\n{SCRIPT}",
    ],
)
def test_a_solution_is_found_by_its_method_or_its_heading(text):
    assert reasons(BUOYS, text)


@pytest.mark.parametrize(
    "text",
    [
        "Fewest Buoys to Mark a Winding Channel\nI scored 3 of 4 today, and fewestBuoys(bends, reach) timed out.",
        "class Solution:\n    def fewestBuoys(self, grid):\n        return len(grid) // 2\n",
        "class Solution:\n    def fewestBuoys(self, bends, reach):\n        pass\n",
        f"# Fewest Buoys to Mark a Winding Channel II\n{SCRIPT}",
    ],
)
def test_a_mention_a_stub_and_a_namesake_stay(text):
    assert not reasons(BUOYS, text)


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_code_is_found_by_its_path(cli, tmp_path, suffix):
    (tmp_path / "contest.jsonl").write_text(json.dumps(BUOYS))
    paths = ["src/3120_FewestBuoysToMarkAWindingChannel/main.py", "src/other/main.py"]
    rows, corpus = [{"text": SCRIPT, "path": path} for path in paths], tmp_path / f"code.{suffix}"
    if suffix == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), corpus)
    else:
        corpus.write_text("\n".join(map(json.dumps, rows)))
    flags = ["--input", corpus, "--benchmark", tmp_path / "contest.jsonl", "--output", tmp_path / "out"]
    assert cli("run", *flags)[0] == 0
    assert pq.read_table(tmp_path / "out/data")["path"].to_pylist() == paths[1:]


def test_verify_finds_code_by_its_address_as_the_run_did(cli, tmp_path):
    (tmp_path / "contest.jsonl").write_text(json.dumps(BUOYS))
    row = {"text": SCRIPT, "url": "https://code.example/fewest-buoys-to-mark-a-winding-channel/main.py"}
    (corpus := tmp_path / "code.jsonl").write_text(json.dumps(row))
    flags = ["--input", corpus, "--benchmark", tmp_path / "contest.jsonl", "--output", tmp_path / "out"]
    assert cli("run", *flags, "--source-column", "url", "--action", "tag")[0] == 0
    assert cli("verify", tmp_path / "out")[0] == 3


def test_a_renamed_port_is_found_by_its_examples_and_structure():
    port = """int alarms(int *h, int size) {
    int seen = 0;
    for (int k = 2; k < size; k++) {
        if (h[k - 2] < h[k - 1] && h[k - 1] < h[k] && h[k] > 40) seen += 1;
    }
    return seen;
}
int sample[] = {38, 41, 47, 12, 55};
"""
    assert reasons(SLUICE, port) == ["A function with its examples and the structure of its solution."]
    assert not reasons(SLUICE, port.replace("38, 41, 47, 12, 55", "1, 2, 3"))


def test_a_textbook_function_stays():
    item = {"text": "Write a function to find an element of an array by binary search.", "code": SEARCH}
    renamed = SEARCH.replace("values", "xs").replace("middle", "m").replace("low", "a").replace("high", "b")
    assert not reasons(item, f"# Find an element of an array by binary search.\n{renamed}")


def test_a_rollout_is_found_by_two_of_its_ids():
    rollout = "user: I am ilse_brandt_5530, about #W7302918.\nassistant: It is refunded."
    assert reasons(REFUND, rollout) == ["A conversation or calls with 2 of its 2 ids."]
    assert not reasons(REFUND, rollout.replace("W7302918", "W1188204"))
    assert not reasons(REFUND, "user,order,reward\nilse_brandt_5530,#W7302918,0.0")
