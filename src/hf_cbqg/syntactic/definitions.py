"""Learning from "X is a Y" what kind of thing a name stands for."""

from collections.abc import Iterable, Iterator

from spacy.tokens import Token

from .clauses import Statement
from .simplification import defined_kind
from .trees import child, inner_noun, is_name

# These say little without the noun before them: "malware family", "operating system".
_NEEDS_ITS_COMPOUND = frozenset(
    """family variant system kit group actor suite strain set horse engine star player language server
    chain shell""".split()
)
_NO_KIND = frozenset(
    """thing example way part member result source name term one matter fact issue problem case option choice
    component type information figure underground""".split()
)
_LEAST_TRUST = 0.8


def definitions(statements: Iterable[Statement]) -> Iterator[tuple[str, str]]:
    """Each name that is defined, with its kind in the singular."""
    for statement in statements:
        noun, subject = defined_kind(statement), statement.subject
        name = " ".join(token.text for token in subject.tokens if token.dep_ != "det")
        if noun and statement.trust >= _LEAST_TRUST and is_name(subject.head) and (kind := kind_named_by(noun)):
            yield name, kind


def kind_named_by(noun: Token) -> str | None:
    noun = inner_noun(noun)
    lemma = noun.lemma_ if noun.tag_ == "NNS" else noun.text
    if lemma in _NO_KIND or (
        is_name(noun)
        and noun.dep_ == "attr"
        and not any(one.lower_ in ("a", "an") for one in noun.doc[noun.head.i : noun.i])
    ):
        return None
    before = noun.nbor(-1) if noun.i else noun
    if (
        lemma in _NEEDS_ITS_COMPOUND
        and before.head == noun
        and before.dep_ == "compound"
        and not is_name(before)
        and not child(before, "compound")
    ):
        return f"{before.lower_} {lemma}"
    return lemma if noun.pos_ in ("NOUN", "PROPN") else None
