"""The simple statements that a sentence makes. Negation, modals and conditions stay with what they govern."""

import dataclasses
from collections.abc import Iterator, Sequence

from spacy.tokens import Doc, Token

from .trees import (
    NOUNS,
    Phrase,
    Word,
    auxiliaries_of,
    child,
    children,
    is_aside,
    is_condition,
    is_name,
    is_plural,
    is_set_off,
    phrase,
)

_SUBJECTS = ("nsubj", "nsubjpass")
_FINITE = ("VBZ", "VBP", "VBD", "MD")
# The clauses that these open are asserted, unlike those after "if", "when" or "so that".
_ASSERTING = ("because", "although", "though", "while", "whereas", "since")
_CONNECTIVES = frozenset(
    """also however additionally further furthermore moreover then therefore thus hence otherwise similarly likewise
    subsequently finally instead alternatively so yet indeed here meanwhile nevertheless consequently specifically
    separately""".split()
)
_CONNECTIVE_PHRASES = ("for example", "for instance", "in addition", "in fact", "as a result", "in turn", "of course")
_NOT_PARTICIPLES = ("including", "according", "following", "given", "based", "using", "depending", "regarding")
_NEGATIVES = ("no", "not", "n't", "never", "neither", "nor", "none", "hardly", "rarely", "seldom")


@dataclasses.dataclass(frozen=True)
class Statement:
    """`subject helpers verb phrases fixed`. No answer is taken from `fixed`.

    Args:
        helpers: Auxiliaries, negation and adverbs.
        verb: A string is a form of "be" that the sentence only implies.
        trust: How often such a statement is read rightly from a parse.
    """

    subject: Phrase
    helpers: Sequence[Word]
    verb: Word
    phrases: Sequence[Phrase]
    fixed: Sequence[Phrase] = ()
    trust: float = 1.0

    @property
    def is_negated(self) -> bool:
        words = [*self.subject.words[:1], *self.helpers, *(one.words[0] for one in self.phrases)]
        return any(str(word).lower() in _NEGATIVES for word in words)

    @property
    def is_copular(self) -> bool:
        return isinstance(self.verb, str) or self.verb.lemma_ == "be"


def statements(doc: Doc, simplify: bool = True) -> list[Statement]:
    root = next((token for token in doc if token.dep_ == "ROOT"), None)
    if root is None or doc.text.rstrip("\"'\u201d ").endswith(("?", ":")):
        return []
    if not simplify:
        return list(_whole(root))
    found = list(_clause(root))
    return [*found, *(more for statement in found for more in _implied(statement))]


def _whole(verb: Token) -> Iterator[Statement]:
    if subject := child(verb, *_SUBJECTS):
        helpers = [one for one in verb.lefts if one.i > subject.i and not one.is_punct]
        others = [*verb.rights, *(one for one in verb.lefts if one.i < subject.i and one.dep_ != "cc")]
        phrases = [phrase(one, trim=False) for one in others if not one.is_punct]
        is_joined = bool(child(verb, "conj"))
        if _has_tense(helpers, verb):
            yield Statement(phrase(subject, False), helpers, verb, *(([], phrases) if is_joined else (phrases, [])))


def _clause(
    verb: Token,
    subject: Phrase | None = None,
    inherited: Sequence[Word] = (),
    shared: Sequence[Phrase] = (),
    trust: float = 1.0,
    leave: Sequence[Token] = (),
) -> Iterator[Statement]:
    """The verb's statement, and those of the clauses joined to it. `subject` stands in for its own, if that is left."""
    if verb.pos_ not in ("VERB", "AUX") or child(verb, "expl", "csubj", "csubjpass"):
        return
    own_subjects = [one for one in children(verb, *_SUBJECTS) if one not in leave]
    if own_subjects:
        subject, inherited = phrase(own_subjects[-1]), ()
    if subject is None or len(own_subjects) > 1 or subject.head.i > verb.i:
        return
    helpers, phrases, fixed, joined = list(inherited), list[Phrase](), list(shared), list[Token]()
    fronted: list[Phrase] = []
    for part in verb.children:
        if part.is_punct or part in leave or part.dep_ in (*_SUBJECTS, "mark", "intj") or _is_connective(part):
            continue
        if part.dep_ == "conj":
            joined.append(part)
        elif part.dep_ in ("cc", "preconj"):
            continue
        elif part.dep_ == "ccomp" and _is_spliced(part):
            yield from _clause(part, trust=0.9 * trust)
        elif is_condition(part) and part.dep_ in ("advcl", "prep"):
            fixed.append(phrase(part))
        elif part.dep_ == "advcl" and _is_asserted(part):
            yield from _clause(part, trust=0.8 * trust) if not children(verb, "aux") else ()
            if child(part, "mark").lower_ == "because":  # type: ignore[union-attr]
                (fronted if part.i < verb.i else phrases).append(phrase(part))
        elif part.i > verb.i:
            phrases += [] if is_aside(part) else [phrase(part)]
        elif part.dep_ in ("aux", "auxpass", "neg", "advmod"):
            helpers += phrase(part).words
        elif part.dep_ in ("prep", "npadvmod") or (part.dep_ == "advcl" and part.left_edge.lower_ in ("to", "in")):
            fronted.append(phrase(part))
        elif part.dep_ == "advcl":
            yield from _participle(part, subject, trust)
        else:
            trust *= 0.3  # The parse has a piece that no rule expects.
    if verb.lemma_ == "be":
        phrases = _with_whole_complement(phrases)
    if verb.dep_ == "ROOT" and child(verb, "mark"):
        trust *= 0.3  # The parser has taken a subordinate clause for the main one.
    if any(one.pos_ not in ("VERB", "AUX") for one in joined):
        trust *= 0.55  # A list has been broken in two.
    splits = _can_split(verb, joined, helpers, phrases)
    if joined and splits:
        # A condition after the last verb may govern them all.
        last = max(verb.conjuncts, key=lambda one: one.i)
        fixed += [phrase(one) for one in last.rights if one.dep_ == "advcl" and is_condition(one) and one.i > verb.i]
    elif joined:
        rest = [token for part in verb.rights for token in phrase(part).tokens if token.i != len(verb.doc) - 1]
        phrases, fixed = [], [Phrase(joined[0], rest), *(one for one in fixed if one.head.i < verb.i)]
    fixed = list({one.head: one for one in fixed}.values())
    if _has_tense(helpers, verb):
        yield Statement(subject, helpers, verb, [*phrases, *fronted], fixed, trust)
    for other in joined if splits else ():
        carried = [*fixed, *([] if child(other, *_SUBJECTS) else fronted)]
        # After a clause of another kind, the verb may well belong to that one.
        is_far = not child(other, *_SUBJECTS) and any(
            one.dep_ in ("mark", "relcl", "nsubj", "nsubjpass") for one in verb.doc[verb.i + 1 : other.i]
        )
        helping = _shared_helpers(helpers, verb, other)
        yield from _clause(other, subject, helping, carried, (0.45 if is_far else 0.95) * trust)


def _with_whole_complement(phrases: list[Phrase]) -> list[Phrase]:
    """What follows a noun after "be" nearly always belongs to it, wherever the parser has hung it."""
    nouns = [place for place, one in enumerate(phrases) if one.head.dep_ == "attr"]
    if not nouns:
        return phrases
    end = nouns[0] + 1
    while end < len(phrases) and phrases[end].tokens[0].i == phrases[end - 1].tokens[-1].i + 1:
        end += 1
    head = phrases[max(place for place in nouns if place < end)].head
    whole = Phrase(head, [word for one in phrases[nouns[0] : end] for word in one.words])
    return [*phrases[: nouns[0]], whole, *phrases[end:]]


def _is_connective(part: Token) -> bool:
    if part.dep_ == "advmod":
        return part.lower_ in _CONNECTIVES
    return part.dep_ == "prep" and " ".join(map(str, phrase(part).words)).lower() in _CONNECTIVE_PHRASES


def _is_spliced(clause: Token) -> bool:
    after = clause.right_edge.i + 1
    return clause.i < clause.head.i and ";" in (clause.doc[after].text, clause.right_edge.text)


def _is_asserted(clause: Token) -> bool:
    mark = child(clause, "mark")
    if not mark or mark.lower_ not in _ASSERTING or not child(clause, *_SUBJECTS, "expl"):
        return False
    return mark.lower_ == "because" or clause.i < clause.head.i or is_set_off(clause)


def _can_split(verb: Token, joined: Sequence[Token], helpers: Sequence[Word], phrases: Sequence[Phrase]) -> bool:
    """Not with "or", nor under a negation that may cover both, nor where the verbs share an object."""
    conjunctions = [one.lower_ for part in (verb, *verb.conjuncts) for one in children(part, "cc")]
    if {"or", "nor", "and/or"} & set(conjunctions):
        return False
    if all(child(one, *_SUBJECTS) for one in joined):
        return True
    return bool(phrases) and not ("but" not in conjunctions and any(str(one).lower() in _NEGATIVES for one in helpers))


def _shared_helpers(helpers: Sequence[Word], verb: Token, other: Token) -> list[Word]:
    """The longest run of the first verb's auxiliaries that the other verb can follow."""
    shared = auxiliaries_of(helpers)
    own = children(other, "aux", "auxpass")
    if (own[0] if own else other).tag_ in ("VBZ", "MD") or (own and own[0].tag_ in _FINITE):
        return []
    if shared and verb.tag_ == "VBN" and _lemma(shared[-1]) == "be" and child(other, "dobj", "ccomp"):
        shared.pop()
    while shared and not _has_tense([*shared, *own], other):
        shared.pop()
    return shared


def _lemma(word: Word) -> str:
    return "be" if isinstance(word, str) else word.lemma_


def _has_tense(helpers: Sequence[Word], verb: Token) -> bool:
    """Whether the auxiliaries and the verb make one finite group."""
    chain = auxiliaries_of(helpers)
    if not chain:
        return verb.tag_ in _FINITE
    if not isinstance(chain[0], str) and chain[0].tag_ not in _FINITE:
        return False
    forms = {"be": ("VBN", "VBG", "VBD"), "have": ("VBN", "VBD")}
    following = [*chain[1:], verb]
    return all(
        isinstance(after, str) or after.tag_ in forms.get(_lemma(word), ("VB", "VBP"))
        for word, after in zip(chain, following, strict=True)
    )


def _be(subject: Phrase, past: bool) -> str:
    return ("were" if past else "are") if is_plural(subject.head) else "was" if past else "is"


def _is_past(token: Token) -> bool:
    root = token.sent.root
    return (child(root, "aux", "auxpass") or root).tag_ == "VBD"


def _participle(verb: Token, subject: Phrase, trust: float) -> Iterator[Statement]:
    """Of "First seen in 2018, X is ..." and "X, made in France, ...": X was seen, or made."""
    is_bare = not child(verb, *_SUBJECTS, "mark", "aux", "auxpass", "dobj")
    if verb.tag_ == "VBN" and is_bare and verb.lower_ not in _NOT_PARTICIPLES:
        prepositions = {one.lower_ for one in children(verb, "prep")}
        is_dated = any(one.ent_type_ == "DATE" for one in verb.subtree)
        if "since" not in prepositions:
            tense = _be(subject, is_dated or _is_past(verb))
            yield from _clause_before_subject(verb, subject, tense, 0.85 * trust)


def _clause_before_subject(verb: Token, subject: Phrase, be: str, trust: float) -> Iterator[Statement]:
    adverbs = [word for one in verb.lefts if one.dep_ in ("advmod", "neg") for word in phrase(one).words]
    if not child(verb, "conj"):
        phrases = [phrase(one) for one in verb.rights if not one.is_punct and not is_aside(one)]
        yield Statement(subject, [be, *adverbs], verb, phrases, trust=trust)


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
                    yield Statement(named, [], _be(named, _is_past(token)), [kind], trust=trust)
            elif token.dep_ == "relcl":
                yield from _relative(token, noun, trust)
            elif token.dep_ == "acl":
                yield from _participle(token, noun, trust)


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
            yield from _participle(token, statement.subject, statement.trust)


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
    if word.head == verb and word.dep_ in _SUBJECTS and word.lower_ in ("who", "which", "that"):
        yield from _clause(verb, noun, trust=trust, leave=[word])
    elif word.lower_ == "whose" and word.head.dep_ in _SUBJECTS:
        owned = Phrase(word.head, [*noun.words, "'s", *phrase(word.head, leave=[word]).words])
        yield from _clause(verb, owned, trust=trust, leave=[word.head])
    elif word.lower_ == "where" and noun.head.ent_type_ in ("GPE", "LOC", "FAC"):
        yield from _clause(verb, shared=[Phrase(noun.head, ["in", *noun.words])], trust=trust, leave=[word])
