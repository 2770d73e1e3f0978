"""The simple statements that a sentence makes. Some are only implied, by the modifiers of its nouns."""

from collections.abc import Iterator

from spacy.tokens import Doc, Token

from .clauses import SUBJECTS, Statement, clause_statements, form_of_be, has_tense, is_past, participle_statements
from .trees import (
    NOUNS,
    Phrase,
    Word,
    child,
    is_aside,
    is_name,
    is_plural,
    phrase,
)


def statements(doc: Doc, simplify: bool = True) -> list[Statement]:
    root = next((token for token in doc if token.dep_ == "ROOT"), None)
    if root is None or doc.text.rstrip("\"'\u201d ").endswith(("?", ":")):
        return []
    if not simplify:
        return list(_whole(root))
    found = list(clause_statements(root))
    return [*found, *(more for statement in found for more in _implied(statement))]


def _whole(verb: Token) -> Iterator[Statement]:
    if subject := child(verb, *SUBJECTS):
        helpers = [one for one in verb.lefts if one.i > subject.i and not one.is_punct]
        others = [*verb.rights, *(one for one in verb.lefts if one.i < subject.i and one.dep_ != "cc")]
        phrases = [phrase(one, trim=False) for one in others if not one.is_punct]
        is_joined = bool(child(verb, "conj"))
        if has_tense(helpers, verb):
            yield Statement(phrase(subject, False), helpers, verb, *(([], phrases) if is_joined else (phrases, [])))


def _implied(statement: Statement) -> Iterator[Statement]:
    """What the modifiers of its nouns state."""
    yield from _of_the_subject(statement)
    for part in statement.subject, *statement.phrases:
        for token in part.head.subtree:
            if token.i < token.head.i or token.head.pos_ not in NOUNS or not is_aside(token):
                continue
            noun = phrase(token.head)
            # Only a name is sure to be what the modifier is about, and to mean something by itself.
            trust = statement.trust * (0.85 if is_name(token.head) or part is statement.subject else 0.5)
            if token.dep_ == "appos":
                other = phrase(token)
                named, kind = (other, noun) if is_name(token) and not is_name(token.head) else (noun, other)
                if child(kind.head, "det", "poss"):
                    yield Statement(named, [], form_of_be(named, is_past(token)), [kind], trust=trust)
            elif token.dep_ == "relcl":
                yield from _relative(token, noun, trust)
            elif token.dep_ == "acl":
                yield from participle_statements(token, noun, trust)


def _of_the_subject(statement: Statement) -> Iterator[Statement]:
    """In "X is a tool that steals keys", X steals keys."""
    kind = defined_kind(statement)
    if kind is None or is_plural(kind) != is_plural(statement.subject.head) or child(kind, "nummod", "conj"):
        return
    for token in kind.subtree:
        is_singular = (child(token, "aux", "auxpass") or token).tag_ == "VBZ" or "was" in map(str, token.lefts)
        # A singular verb cannot belong to the plural that the parser hung it on.
        belongs = token.head == kind or (is_plural(token.head) and is_singular and not is_plural(kind))
        if token.dep_ == "relcl" and belongs:
            yield from _relative(token, statement.subject, 0.95 * statement.trust)
        elif token.dep_ == "acl" and token.head == kind:
            yield from participle_statements(token, statement.subject, statement.trust)


def defined_kind(statement: Statement) -> Token | None:
    """The noun Y, if the statement is "X is a Y" with nothing that limits it."""
    is_plain = not (statement.is_negated or statement.fixed or any(map(_is_modal, statement.helpers)))
    if statement.is_copular and is_plain:
        for part in statement.phrases:
            is_complement = part.head.dep_ == "attr" or isinstance(statement.verb, str)
            if (
                is_complement
                and part.head.pos_ in NOUNS
                and str(child(part.head, "det")).lower() != "the"
                and not child(part.head, "poss")
            ):
                return part.head
    return None


def _is_modal(word: Word) -> bool:
    return not isinstance(word, str) and word.tag_ == "MD"


def _relative(verb: Token, noun: Phrase, trust: float) -> Iterator[Statement]:
    word = next((token for token in verb.subtree if not token.is_punct), verb)
    if word.head == verb and word.dep_ in SUBJECTS and word.lower_ in ("who", "which", "that"):
        yield from clause_statements(verb, noun, trust=trust, leave=[word])
    elif word.lower_ == "whose" and word.head.dep_ in SUBJECTS:
        owned = Phrase(word.head, [*noun.words, "'s", *phrase(word.head, leave=[word]).words])
        yield from clause_statements(verb, owned, trust=trust, leave=[word.head])
    elif word.lower_ == "where" and noun.head.ent_type_ in ("GPE", "LOC", "FAC"):
        yield from clause_statements(verb, shared=[Phrase(noun.head, ["in", *noun.words])], trust=trust, leave=[word])
