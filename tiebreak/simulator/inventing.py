"""Made-up replies that follow the schema, and disagree about as often as real ones do."""

from datetime import date, timedelta
from random import Random
from typing import Any
from zlib import crc32

import orjson

from tiebreak.review.settings import NOT_STATED
from tiebreak.simulator.exchange import Asked
from tiebreak.simulator.schemas import resolve

NOTE = "Simulated text: no model was called."
# Two solvers then agree on 0.89² of the items, or about 80%.
_SOLVER_STRAYS = 0.11
_RESOLVER_STRAYS = 0.03
_CRITIC_NOTICES = 0.8
_ADJUDICATOR_DISMISSES = 0.25
_QUOTE_CHARACTERS = 60
_Node = dict[str, Any]


def invent(asked: Asked, dice: Random) -> Any:
    """A reply to a request that has a schema."""
    inventor = _Inventor(asked, dice)
    reply = inventor.fill(inventor.root)
    match asked.task:
        case "solve" | "resolve":
            inventor.answer(reply)
        case "critique":
            inventor.critique(reply)
        case "adjudicate":
            inventor.adjudicate(reply)
    return reply


class _Inventor:
    def __init__(self, asked: Asked, dice: Random) -> None:
        self.root = asked.schema or {}
        self._asked = asked
        self._dice = dice

    def fill(self, node: _Node) -> Any:
        """Any value that the schema allows."""
        node = resolve(node, self.root)
        if "const" in node:
            return node["const"]
        if "enum" in node:
            return self._dice.choice(node["enum"])
        if options := node.get("anyOf") or node.get("allOf"):
            return self.fill(options[0])
        kind = node.get("type", "string")
        match kind[0] if isinstance(kind, list) else kind:
            case "object":
                return {name: self.fill(part) for name, part in node.get("properties", {}).items()}
            case "array":
                return [self.fill(node.get("items", {}))]
            case "number":
                return self._share(0.6, 0.99)
            case "integer":
                return self._dice.randint(80, 100)
            case "boolean":
                return self._dice.random() < 0.5
            case "null":
                return None
        return NOTE

    def answer(self, reply: _Node) -> None:
        named = "answers" in reply
        fields = reply["answers"] if named else {"answer": reply}
        if (sample := self._asked.simulation.get("sample")) is not None and not named:
            answer = sample.get("answer")
            reply["answer"] = "" if answer is None else str(answer)
            reply["confidence"] = sample.get("confidence")
            return
        backed = self._backed_candidate()
        chance = _RESOLVER_STRAYS if self._asked.task == "resolve" else _SOLVER_STRAYS
        stray = self._dice.choice(list(fields)) if self._dice.random() < chance else None
        source = self._block("context") or self._block("question")
        for name, given in fields.items():
            node = self._member(*(("answers", name) if named else ()), "answer")
            if name in backed and name != stray:
                answer = backed[name]["answer"]
                given["answer"] = _as_list(answer) if node.get("type") == "array" else answer
            else:
                form = self._form(name) if named else self._asked.system
                given["answer"] = self._value(node, form, name, strays=name == stray)
            if name == stray:
                given["confidence"] = self._share(0.35, 0.85)
            if "quote" in given:
                given["quote"] = "" if given["answer"] == NOT_STATED else self._quote(source)

    def critique(self, reply: _Node) -> None:
        output = self._block("output")
        # Decided by the output alone, so that a panel's critics tend to flag the same ones.
        if _number_for(output) % 3 == 0 and self._dice.random() < _CRITIC_NOTICES:
            reply["flags"][0]["quote"] = self._quote(output)
            reply["score"] = self._dice.randint(25, 75)
        else:
            reply["flags"] = []

    def adjudicate(self, reply: _Node) -> None:
        reports = orjson.loads(self._block("reports") or "[]")
        issues, dismissals = [], []
        for flag in (flag for report in reports for flag in report["flags"]):
            if self._dice.random() < _ADJUDICATOR_DISMISSES:
                dismissals.append({"flag": flag["id"], "reason": NOTE})
            else:
                finding = {name: flag[name] for name in ("dimension", "severity")}
                issues.append({"description": NOTE, **finding, "flags": [flag["id"]]})
        reply.update(confirmed_issues=issues, dismissed_flags=dismissals)
        if issues:
            reply["quality_score"] = self._dice.randint(20, 70)

    def _value(self, node: _Node, form: str, name: str, *, strays: bool) -> Any:
        """The answer that every solver finds for this item, unless it strays."""
        if node.get("type") == "array":
            return [self._value(resolve(node["items"], self.root), form, name, strays=strays)]
        usual = _number_for(name + self._block("context") + self._block("question"))
        if "enum" in node:
            choices = node["enum"]
            step = self._dice.randrange(1, max(2, len(choices))) if strays else 0
            return choices[(usual + step) % len(choices)]
        number = usual % 900 + 10
        if strays:
            number *= self._dice.randint(2, 9)
        # A field's type shows only in the words of the prompt.
        if "Give a date" in form:
            return (date(2020, 1, 1) + timedelta(days=number)).isoformat()
        if "Give a number" in form:
            return str(number)
        if "expression in LaTeX" in form:
            return rf"\frac{{{number}}}{{997}}"
        return f"simulated answer {number}"

    def _backed_candidate(self) -> _Node:
        if not (candidates := self._asked.blocks.get("candidate")):
            return {}
        backed: _Node = orjson.loads(self._dice.choice(candidates))["answers"]
        return backed

    def _member(self, *path: str) -> _Node:
        node = self.root
        for name in path:
            node = resolve(node["properties"][name], self.root)
        return node

    def _form(self, name: str) -> str:
        return self._asked.system.partition(f"\n- {name}: ")[2].partition("\n- ")[0]

    def _block(self, label: str) -> str:
        return self._asked.blocks.get(label, [""])[0]

    def _quote(self, text: str) -> str:
        at = self._dice.randrange(max(1, len(text) - _QUOTE_CHARACTERS))
        start = text.rfind(" ", max(0, at - _QUOTE_CHARACTERS), at) + 1 or at
        passage = text[start : start + _QUOTE_CHARACTERS]
        return (passage if text.endswith(passage) else passage.rsplit(" ", 1)[0]).strip()

    def _share(self, lowest: float, highest: float) -> float:
        return round(self._dice.uniform(lowest, highest), 2)


def _number_for(text: str) -> int:
    return crc32(text.encode())


def _as_list(answer: str) -> Any:
    return orjson.loads(answer) if answer.startswith("[") else [answer]
