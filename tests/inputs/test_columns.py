import json

import pytest

from tiebreak.inputs import InputOptions, read_items
from tiebreak.review.items import Item

CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "2+2?"},
    {"role": "assistant", "content": "5"},
    {"role": "user", "content": [{"type": "text", "text": "Sure?"}]},
    {"role": "assistant", "content": "4"},
]
BEFORE = "[system]\nBe brief.\n\n[user]\n2+2?\n\n[assistant]\n5\n\n[user]\nSure?"


def row_of(columns):
    return [{column: column for column in columns.split(",")}]


@pytest.mark.parametrize(
    ("columns", "kind", "mapping"),
    [
        ("Problem,level", None, {"question": "Problem"}),
        ("question,input", None, {"question": "question"}),
        ("query,Ground Truth", None, {"question": "query", "reference": "Ground Truth"}),
        ("question,completion", None, {"prompt": "question", "output": "completion"}),
        ("prompt,instruction,input,response", None, {"prompt": "prompt", "output": "response"}),
        ("question,response", "question", {"question": "question"}),
        ("question,answer", "question", {"question": "question", "reference": "answer"}),
        ("question,answer", "output", {"prompt": "question", "output": "answer"}),
        ("answer,gold", None, {"output": "answer", "reference": "gold"}),
    ],
)
def test_common_names_are_recognised(columns, kind, mapping):
    dataset = read_items(row_of(columns), kind=kind)
    [item] = dataset
    assert dataset.mapping == {"id": "row number", **mapping}
    assert dataset.kind == ("output" if "output" in mapping else "question")
    assert {field: getattr(item, field) for field in mapping} == mapping
    assert dataset.columns == [name for name in columns.split(",") if name not in mapping.values()]


@pytest.mark.parametrize(
    ("columns", "flag"),
    [
        ("query,problem", "--question query"),
        ("response,completion", "--output response"),
        ("instruction,input,output", "--prompt instruction"),
        ("question,answer", "--reference answer"),
        ("Frage,Thema", "--question COLUMN"),
    ],
)
def test_a_doubt_lists_the_columns_and_the_flag_that_settles_it(columns, flag, refusal):
    message = refusal(row_of(columns))
    assert flag in message
    assert all(repr(column) in message for column in columns.split(","))


def test_flags_name_columns_in_any_case(read, refusal):
    rows = [{"Frage": "Warum?", "Model Text": "Darum."}]
    assert read(rows, question="frage", output="model_text") == [
        Item("1", prompt="Warum?", output="Darum.")
    ]
    assert "--question 'Fragen' names no column" in refusal(rows, question="Fragen")
    assert "--strategy panel" in refusal(rows, "question", output="Model Text")


def test_a_column_that_a_question_seems_to_need_is_pointed_out():
    assert "'choices'" in read_items(row_of("question,choices")).notes[0]
    assert read_items(row_of("question,choices"), InputOptions(context="choices")).notes == []


def test_optional_columns_may_first_appear_late():
    late = {"question": "Why?", "context": "Because.", "reference": 0, "tag": "x"}
    dataset = read_items([{"question": "How?"}] * 500 + [late])
    assert list(dataset)[-1] == Item(
        "501", question="Why?", context="Because.", reference="0", metadata={"tag": "x"}
    )
    assert dataset.columns == ["tag"]


def test_several_context_columns_are_joined_under_their_names(read):
    rows = [{"output": "x", "rules": "Be kind.", "sources": ["One.", "Two."]}]
    [item] = read(rows, context=("rules", "sources"))
    assert item.context == "rules:\nBe kind.\n\nsources:\nOne.\n\nTwo."
    assert list(item.metadata) == ["rules", "sources"]


@pytest.mark.parametrize(
    "options",
    [
        {"template": "{question} {Reference}"},
        {"context": "reference"},
        {"question": "reference"},
        {"reference": "label", "context": "question,label"},
        {"reference": "label", "template": "{label}"},
        {"reference": "label", "output": "label"},
    ],
)
def test_the_reference_cannot_be_sent_to_a_model(options, refusal):
    assert "no model may see" in refusal(row_of("question,reference,label"), **options)


@pytest.mark.parametrize(
    ("template", "question"),
    [
        ("{a} and { Long Name }", "{long_name} and 007"),
        ('{a} as {"answer": {"value": 1}} or {}', '{long_name} as {"answer": {"value": 1}} or {}'),
        (r"\frac{a}{b} x^{max} \text{miles} {long_name}", r"\frac{a}{b} x^{max} \text{miles} 007"),
        ('{"value": {long_name}}', '{"value": 007}'),
        ("{{a}} {a.__class__} {a!r} {long_name}", "{a} {a.__class__} {a!r} 007"),
    ],
)
def test_a_template_fills_only_its_places_and_only_once(template, question, read):
    row = {"a": "{long_name}", "long_name": "007"}
    assert read([row], template=template) == [Item("1", question=question, metadata=row)]


def test_a_template_that_would_waste_the_job_is_refused(refusal):
    assert "{symtoms}" in refusal(row_of("age,symptoms"), template="{age} {symtoms}")
    assert "names no column" in refusal(row_of("age"), template="Triage {{age}}")
    assert "question is empty" in refusal([{"age": None}], template="Age: {age}")


def test_in_an_audit_a_template_is_the_prompt_or_else_the_output(read):
    [item] = read(row_of("topic,response"), "output", template="On {topic}")
    assert (item.prompt, item.output) == ("On topic", "response")
    [item] = read(row_of("query,body"), "output", template="<{body}>")
    assert (item.prompt, item.output) == ("query", "<body>")


@pytest.mark.parametrize("messages", [CHAT, json.dumps(CHAT), [*CHAT, CHAT[1]]])
def test_the_last_assistant_turn_is_audited_given_all_before_it(messages, read):
    assert read([{"messages": messages}]) == [Item("1", prompt=BEFORE, output="4")]


def test_as_a_question_a_chat_keeps_its_last_reply_from_the_solvers(read):
    assert read([{"messages": CHAT}], "question") == [Item("1", question=BEFORE, reference="4")]
    assert read([{"messages": CHAT[1:2]}]) == [Item("1", question="2+2?")]


def test_other_shapes_of_chat_are_read(read):
    shared = [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]
    assert read([{"conversations": shared}]) == [Item("1", prompt="Hi", output="Hello")]
    assert read([{"messages": CHAT[:4], "response": "4"}]) == [Item("1", prompt=BEFORE, output="4")]
    [item] = read([[CHAT[1], {"role": "assistant", "tool_calls": [{"name": "add"}]}]])
    assert item.output == '[{"name":"add"}]'


def test_chats_that_cannot_be_audited_are_reported(refusal):
    picture = {"role": "user", "content": [{"type": "image_url", "image_url": {}}]}
    message = refusal([{"messages": m} for m in (CHAT, CHAT[:2], "hi", [picture, CHAT[2]])])
    assert "item 2: its messages have no assistant turn" in message
    assert "item 3: its messages are not" in message
    assert "item 4: a message holds 'image_url'" in message
