"""The syntactic method, as a job uses it."""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ..data.language import ENGLISH
from ..data.text import normalise
from ..documents.asking import Asked
from ..documents.passages import Passage
from ..errors import require_choice
from ..folders import FileName
from .clauses import Statement
from .definitions import definitions
from .domain_model import DomainModel
from .hypernyms import AnswerType, Typer
from .movement import drafts
from .paraphrase import PARAPHRASES, Paraphraser
from .parsing import Sentence, parse
from .ranking import score
from .resources import parser, wordnet
from .simplification import statements
from .trees import Phrase
from .wording import question_text

# A longer sentence gets no question: its parse is seldom right, and a part of it is no sentence.
_LONGEST_SENTENCE = 1000
_LONGEST_PASSAGE = 20_000


class SyntacticMethod:
    name = "syntactic"
    language = ENGLISH
    unit: str | None = "sentence"
    count = 4
    min_score = 0.5
    window = 1024

    def __init__(
        self, domain: FileName | None, paraphrase: str, min_similarity: float, simplify: bool, hypernyms: bool
    ) -> None:
        require_choice("paraphrase", paraphrase, PARAPHRASES)
        model = None if domain is None else DomainModel.load(domain)
        parser(), wordnet()  # Fail now if one is missing.
        self._paraphrase, self._typer = Paraphraser(paraphrase, model, min_similarity), Typer(model)
        self._simplify, self._hypernyms = simplify, hypernyms
        identity = model and hashlib.sha256(model.vectors.tobytes() + ascii(model.kinds).encode()).hexdigest()[:16]
        self.settings = {"domain": identity, "paraphrase": paraphrase, "min_similarity": min_similarity}
        self.settings |= {"simplify": simplify, "hypernyms": hypernyms}

    def fits(self, passage: Passage) -> bool:
        return len(passage.text) <= _LONGEST_PASSAGE

    def ask(self, passages: Sequence[Passage], count: int) -> list[list[Asked]]:
        """A name's definition counts for the sentences of the same source that are in the batch."""
        groups = [[one for one in passage.sentences() if len(one.text) <= _LONGEST_SENTENCE] for passage in passages]
        with parser().memory_zone():  # Else the vocabulary would keep every new word.
            sentences = list(parse(list(itertools.chain(*groups))))
            stated = [statements(sentence.doc, self._simplify) for sentence in sentences]
            defined = defaultdict[str, dict[str, str]](dict)
            for sentence, its_statements in zip(sentences, stated, strict=True):
                for name, kind in definitions(its_statements):
                    defined[sentence.passage.source].setdefault(name, kind)
            found = (
                list(self._questions(sentence, its_statements, defined[sentence.passage.source]))
                for sentence, its_statements in zip(sentences, stated, strict=True)
            )
            return [_best(itertools.chain(*itertools.islice(found, len(group))), count) for group in groups]

    def _questions(self, sentence: Sentence, stated: list[Statement], defined: Mapping[str, str]) -> Iterator[Asked]:
        def type_of(answer: Phrase) -> AnswerType:
            found = self._typer(answer, defined)
            return found if self._hypernyms else found._replace(hypernym=None)

        synonyms = self._paraphrase(sentence.doc)
        for statement in stated:
            for draft in drafts(statement, type_of):
                span = sentence.span(draft.answer.tokens[0], draft.answer.tokens[-1])
                yield Asked(question_text(draft, synonyms), score(draft), *span, sentence.passage.text)


def _best(questions: Iterator[Asked], count: int) -> list[Asked]:
    distinct: dict[str, Asked] = {}
    for asked in sorted(questions, key=lambda asked: -asked.score):
        distinct.setdefault(normalise(asked.question), asked)
    return list(distinct.values())[:count]
