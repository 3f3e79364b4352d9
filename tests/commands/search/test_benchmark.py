"""The retrieval benchmark reads each data set's form, and tells a found line from a missed one."""

import json

from tests.benchmarks import retrieval

SITTING = [
    {"dia_id": "D1:1", "speaker": "Ida", "text": "I planted a quince."},
    {"dia_id": "D1:2", "speaker": "Tom", "text": "My boat leaks."},
]
DATA = {
    "locomo/1.json": {
        "conversation": {"session_1": SITTING, "session_1_date_time": "1:56 pm on 8 May, 2023"},
        "qa": [
            {"question": "What was planted?", "evidence": ["D1:1"], "category": 1},
            {"question": "Which vessel is damaged?", "evidence": ["D1:2"], "category": 4},
        ],
    },
    "beam.json": [
        {
            "notes": [
                {"said": "2024-03-15T00:00:00Z", "lines": {"0": "The daily quota is 100 calls"}},
                {"said": "2024-03-16T00:00:00Z", "lines": {"2": "They have raised my daily quota to 200 calls"}},
            ],
            "questions": [{"question": "What is the daily quota?", "cited": ["0", "2"], "new": ["2"], "old": ["0"]}],
        }
    ],
    "prefeval.json": {
        "people": [[{"preference": "I avoid noisy hotels.", "question": "Can you suggest a hotel for my trip?"}]],
        "distractors": [["Sort this list", "Now reverse it"]],
    },
}


def test_the_figures_of_a_tiny_data_set(tmp_path, monkeypatch):
    (tmp_path / "locomo").mkdir()
    for name, content in DATA.items():
        (tmp_path / name).write_text(json.dumps(content), encoding="utf-8")
    monkeypatch.setattr(retrieval, "unrelated_prompts", lambda: ["Why is the sky blue?"])
    shares = retrieval.figures(tmp_path, tmp_path, None)
    assert shares["LoCoMo recall@10"] == {"FTS5": [1, 0], "Keywords": [1, 0]}
    assert shares["BEAM: new value before old"] == {"FTS5": [False], "Keywords": [True]}
    assert shares["PrefEval: given by recall"] == {"Keywords": [True]}
    assert any(row.split()[-2:] == ["50.0", "50.0"] for row in retrieval.table(shares))
