"""A clause as statements. Negation, modals and conditions stay with what they govern."""

import dataclasses
from collections.abc import Iterator, Sequence

from spacy.tokens import Token

from .trees import (
    Phrase,
    Word,
    auxiliaries_of,
    child,
    children,
    is_aside,
    is_condition,
    is_plural,
    is_set_off,
    phrase,
)

SUBJECTS = ("nsubj", "nsubjpass")
_PASSED_OVER = (*SUBJECTS, "mark", "intj", "cc", "preconj")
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


@dataclasses.dataclass
class _Parts:
    """A verb's children, sorted by where they go in its statement."""

    helpers: list[Word]
    fixed: list[Phrase]
    trust: float
    phrases: list[Phrase] = dataclasses.field(default_factory=list)
    fronted: list[Phrase] = dataclasses.field(default_factory=list)
    joined: list[Token] = dataclasses.field(default_factory=list)

    def take(self, part: Token, subject: Phrase) -> list[Statement]:
        """Put `part` in its place, and return any statements that it makes by itself."""
        verb = part.head
        if part.dep_ == "conj":
            self.joined.append(part)
        elif part.dep_ == "ccomp" and _is_spliced(part):
            return list(clause_statements(part, trust=0.9 * self.trust))
        elif is_condition(part) and part.dep_ in ("advcl", "prep"):
            self.fixed.append(phrase(part))
        elif part.dep_ == "advcl" and _is_asserted(part):
            if str(child(part, "mark")).lower() == "because":
                (self.fronted if part.i < verb.i else self.phrases).append(phrase(part))
            return [] if children(verb, "aux") else list(clause_statements(part, trust=0.8 * self.trust))
        elif part.i > verb.i:
            self.phrases += [] if is_aside(part) else [phrase(part)]
        elif part.dep_ in ("aux", "auxpass", "neg", "advmod"):
            self.helpers += phrase(part).words
        elif part.dep_ in ("prep", "npadvmod") or (part.dep_ == "advcl" and part.left_edge.lower_ in ("to", "in")):
            self.fronted.append(phrase(part))
        elif part.dep_ == "advcl":
            return list(participle_statements(part, subject, self.trust))
        else:
            self.trust *= 0.3  # The parse has a piece that no rule expects.
        return []


def clause_statements(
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
    own_subjects = [one for one in children(verb, *SUBJECTS) if one not in leave]
    if own_subjects:
        subject, inherited = phrase(own_subjects[-1]), ()
    if subject is None or len(own_subjects) > 1 or subject.head.i > verb.i:
        return
    parts = _Parts(list(inherited), list(shared), trust)
    for part in verb.children:
        if not (part.is_punct or part in leave or part.dep_ in _PASSED_OVER or _is_connective(part)):
            yield from parts.take(part, subject)
    helpers, fixed, fronted, joined, trust = parts.helpers, parts.fixed, parts.fronted, parts.joined, parts.trust
    phrases = _with_whole_complement(parts.phrases) if verb.lemma_ == "be" else parts.phrases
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
    if has_tense(helpers, verb):
        yield Statement(subject, helpers, verb, [*phrases, *fronted], fixed, trust)
    for other in joined if splits else ():
        carried = [*fixed, *([] if child(other, *SUBJECTS) else fronted)]
        # After a clause of another kind, the verb may well belong to that one.
        is_far = not child(other, *SUBJECTS) and any(
            one.dep_ in ("mark", "relcl", "nsubj", "nsubjpass") for one in verb.doc[verb.i + 1 : other.i]
        )
        helping = _shared_helpers(helpers, verb, other)
        yield from clause_statements(other, subject, helping, carried, (0.45 if is_far else 0.95) * trust)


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
    if not mark or mark.lower_ not in _ASSERTING or not child(clause, *SUBJECTS, "expl"):
        return False
    return mark.lower_ == "because" or clause.i < clause.head.i or is_set_off(clause)


def _can_split(verb: Token, joined: Sequence[Token], helpers: Sequence[Word], phrases: Sequence[Phrase]) -> bool:
    """Not with "or", nor under a negation that may cover both, nor where the verbs share an object."""
    conjunctions = [one.lower_ for part in (verb, *verb.conjuncts) for one in children(part, "cc")]
    if {"or", "nor", "and/or"} & set(conjunctions):
        return False
    if all(child(one, *SUBJECTS) for one in joined):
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
    while shared and not has_tense([*shared, *own], other):
        shared.pop()
    return shared


def _lemma(word: Word) -> str:
    return "be" if isinstance(word, str) else word.lemma_


def has_tense(helpers: Sequence[Word], verb: Token) -> bool:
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


def form_of_be(subject: Phrase, past: bool) -> str:
    return ("were" if past else "are") if is_plural(subject.head) else "was" if past else "is"


def is_past(token: Token) -> bool:
    root = token.sent.root
    return (child(root, "aux", "auxpass") or root).tag_ == "VBD"


def participle_statements(verb: Token, subject: Phrase, trust: float) -> Iterator[Statement]:
    """Of "First seen in 2018, X is ..." and "X, made in France, ...": X was seen, or made."""
    is_bare = not child(verb, *SUBJECTS, "mark", "aux", "auxpass", "dobj")
    if verb.tag_ == "VBN" and is_bare and verb.lower_ not in _NOT_PARTICIPLES:
        prepositions = {one.lower_ for one in children(verb, "prep")}
        is_dated = any(one.ent_type_ == "DATE" for one in verb.subtree)
        if "since" not in prepositions:
            tense = form_of_be(subject, is_dated or is_past(verb))
            yield from _clause_before_subject(verb, subject, tense, 0.85 * trust)


def _clause_before_subject(verb: Token, subject: Phrase, be: str, trust: float) -> Iterator[Statement]:
    adverbs = [word for one in verb.lefts if one.dep_ in ("advmod", "neg") for word in phrase(one).words]
    if not child(verb, "conj"):
        phrases = [phrase(one) for one in verb.rights if not one.is_punct and not is_aside(one)]
        yield Statement(subject, [be, *adverbs], verb, phrases, trust=trust)
