"""Texts in, the model's texts out: what the pipeline, the commands and evaluation share."""

import hashlib
import itertools
import logging
from collections.abc import Sequence
from typing import Any

import torch
from tqdm.auto import tqdm
from transformers import PreTrainedTokenizerBase

from ..data.files import check_text
from ..errors import CBQGError, require_choice, require_count
from ..tokens import cut, detokenize, tokenize
from .beam_search import Hypothesis, SearchSettings
from .choosing import Candidate, by_consensus, distinct, is_well_formed, ranked, specificity
from .engine import Engine
from .sampling import Sampling

logger = logging.getLogger(__name__)

DECODINGS = ("beam", "best")
MOST_RESULTS = 100
# Texts sorted by length together. More gives less padding, fewer gives results sooner.
WINDOW = 1024
_SAMPLED_WEIGHTS = 32
_SAMPLES, _CONSENSUS_SAMPLES = 24, 48
# Top-k and temperature. The first round is that of "best"; a text that is still short of questions gets the next.
_SAMPLING_ROUNDS = ((10, 0.8), (20, 1.0), (40, 1.2))

Ranked = list[tuple[str, float]]


class Writer:
    """Decodes with `model`, and notices when its weights have changed."""

    def __init__(
        self, model: Any, tokenizer: PreTrainedTokenizerBase, precision: str = "auto", shortlist: bool | None = None
    ) -> None:
        self.model, self.tokenizer = model, tokenizer
        self._engine_options = precision, shortlist
        self._engine, self._fingerprint = Engine(model, tokenizer, precision, shortlist), _fingerprint(model)

    @property
    def direction(self) -> str:
        return getattr(self.model.config, "direction", None) or "question"

    @property
    def precision(self) -> str:
        return self._engine.precision

    @property
    def source_limit(self) -> int:
        config = self.model.config
        return getattr(config, "max_source_length", config.max_position_embeddings)

    @property
    def window(self) -> int:
        return WINDOW if self.model.device.type == "cpu" else 8 * WINDOW

    @property
    def identity(self) -> str:
        """The same for the same weights, decoding settings and precision, wherever they were loaded from."""
        settings = SearchSettings.of(self.model), self.source_limit, self.precision
        return hashlib.sha256(self._fingerprint[1] + repr(settings).encode()).hexdigest()[:16]

    def write(self, texts: Sequence[str], count: int = 1, **options: Any) -> list[Ranked]:
        """Up to `count` distinct results for each text, with their scores, best first. A blank text gets none.

        A text that gives no well-formed question gets its likeliest one, with the score 0.
        """
        return self._write(self._sources(texts), count, **options)

    def best(self, texts: Sequence[str], decoding: str = "beam") -> list[str]:
        """The best result for each text, with a progress bar on a terminal."""
        sources, written = self._sources(texts), list[str]()
        with tqdm(total=len(texts), desc="Writing", unit="text", leave=False, disable=None) as progress:
            for start in range(0, len(texts), self.window):
                results = self._write(sources[start : start + self.window], 1, decoding, scored=False)
                written += [found[0][0] if found else "" for found in results]
                progress.update(len(results))
        return written

    def score(self, texts: Sequence[str], questions: Sequence[str]) -> list[float]:
        if isinstance(texts, str) or isinstance(questions, str) or len(texts) != len(questions):
            raise CBQGError("Scoring takes a list of answers and a list of as many questions.")
        settings = SearchSettings.of(self.model)
        sources = [source or self._empty for source in self._sources(texts)]
        targets = [cut(tokens, settings.max_tokens) for tokens in tokenize(self.tokenizer, _checked(questions))]
        totals = self._current_engine().log_likelihoods(sources, targets, settings)
        return self._specificities(list(map(Hypothesis, targets, totals)), settings)

    @property
    def _empty(self) -> tuple[int, ...]:
        return tuple(tokenize(self.tokenizer, [""])[0])

    def _current_engine(self) -> Engine:
        if (fingerprint := _fingerprint(self.model)) != self._fingerprint:
            self._engine, self._fingerprint = Engine(self.model, self.tokenizer, *self._engine_options), fingerprint
        return self._engine

    def _sources(self, texts: Sequence[str]) -> list[tuple[int, ...]]:
        """The tokens that the model reads of each text; none of a blank one."""
        texts, limit = _checked(texts), self.source_limit
        sources = tokenize(self.tokenizer, texts)
        if too_long := sum(len(source) > limit for source in sources):
            logger.warning("%d of %d texts were cut at the model's limit of %d tokens.", too_long, len(texts), limit)
        return [tuple(cut(source, limit)) if text.strip() else () for text, source in zip(texts, sources, strict=True)]

    def _write(
        self,
        all_sources: Sequence[tuple[int, ...]],
        count: int,
        decoding: str = "beam",
        seed: int = 0,
        batch_size: int | None = None,
        scored: bool = True,
        **search: int | None,
    ) -> list[Ranked]:
        check_request(count, decoding, seed)
        settings = self._settings(count, decoding, batch_size=batch_size, **search)
        sources = list(filter(None, dict.fromkeys(all_sources)))
        beams = self._current_engine()(sources, settings, batch_size)
        if self.direction == "answer":
            results = [
                [(detokenize(self.tokenizer, one.tokens), one.likelihood) for one in found[:count]] for found in beams
            ]
        else:
            # A question that reaches the limit was cut off, unless the caller asked for that length.
            longest = settings.max_tokens - (search.get("max_new_tokens") is None)
            pools = [
                self._candidates(found, longest, until_well_formed=decoding == "beam" and count == 1) for found in beams
            ]
            short = list(range(len(pools)))
            for number, (top_k, temperature) in enumerate(_SAMPLING_ROUNDS):
                everyone = decoding == "best" and number == 0
                short = [place for place in short if everyone or _wants_more(pools[place], count, number)]
                sampling = Sampling(
                    max(_CONSENSUS_SAMPLES if everyone else _SAMPLES, 2 * count), top_k, temperature, seed
                )
                drawn = self._engine.sample([sources[place] for place in short], settings, sampling, batch_size)
                for place, found in zip(short, drawn, strict=True):
                    pools[place] += self._candidates(found if everyone else _likeliest_first(found), longest)
            results = self._choose(sources, pools, count, decoding, settings, scored)
        by_source = dict(zip(sources, results, strict=True))
        return [list(by_source.get(source, [])) for source in all_sources]

    def _candidates(
        self, hypotheses: list[Hypothesis], longest: int, until_well_formed: bool = False
    ) -> list[Candidate]:
        """Those that have any text."""
        candidates = []
        for hypothesis in hypotheses:
            if text := detokenize(self.tokenizer, hypothesis.tokens):
                candidates.append(
                    Candidate(text, hypothesis, len(hypothesis.tokens) <= longest and is_well_formed(text))
                )
                if until_well_formed and candidates[-1].is_well_formed:
                    break
        return candidates

    def _choose(
        self,
        sources: list[tuple[int, ...]],
        pools: list[list[Candidate]],
        count: int,
        decoding: str,
        settings: SearchSettings,
        scored: bool,
    ) -> list[Ranked]:
        chosen = []
        for source, pool in zip(sources, pools, strict=True):
            if decoding == "best":
                pool = by_consensus([one for one in pool if one.is_well_formed], detokenize(self.tokenizer, source))
            chosen.append(distinct(pool, count))
        hypotheses = [one.hypothesis for found in chosen for one in found]
        scores = iter(self._specificities(hypotheses, settings)) if scored else itertools.repeat(0.0)
        return [
            ranked(found, [next(scores) for _ in found]) or [(one.text, 0.0) for one in pool[:1]]
            for pool, found in zip(pools, chosen, strict=True)
        ]

    def _specificities(self, hypotheses: list[Hypothesis], settings: SearchSettings) -> list[float]:
        targets = [hypothesis.tokens for hypothesis in hypotheses]
        after_nothing = self._engine.log_likelihoods([self._empty] * len(targets), targets, settings)
        return list(map(specificity, hypotheses, after_nothing))

    def _settings(self, count: int, decoding: str, batch_size: int | None, **search: int | None) -> SearchSettings:
        for name, value in {"batch_size": batch_size, **search}.items():
            if value is not None:
                require_count(name, value, least=0 if name == "min_new_tokens" else 1)
        settings = SearchSettings.of(self.model, max(count, 2 if decoding == "best" else 1), **search)
        require_count("num_beams", settings.beams, least=count, most=2 * MOST_RESULTS)
        return settings


def check_request(count: int, decoding: str, seed: int) -> None:
    require_count("The number of questions", count, MOST_RESULTS)
    require_choice("decoding", decoding, DECODINGS)
    require_count("seed", seed, least=0)


def _checked(texts: Sequence[Any]) -> list[str]:
    for text in texts:
        if not isinstance(text, str):
            raise CBQGError(f"The input must be text, but it holds a {type(text).__name__}.")
    return [check_text(text, "The input") for text in texts]


def _wants_more(pool: list[Candidate], count: int, rounds_done: int) -> bool:
    """A text whose first samples were all malformed gets no bolder ones."""
    found = len(distinct(pool, count))
    return found < count and bool(found or not rounds_done)


def _likeliest_first(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    return sorted(hypotheses, key=lambda hypothesis: -hypothesis.likelihood)


def _fingerprint(model: Any) -> tuple[Any, bytes]:
    """Changes when a weight is replaced or edited in place. A sample of the values catches edits through `.data`."""
    weights = [*model.parameters(), *model.buffers()]
    samples = [weight.detach().flatten()[:: weight.numel() // _SAMPLED_WEIGHTS | 1] for weight in weights]
    identities = [(weight.data_ptr(), weight.is_inference() or weight._version) for weight in weights]
    return identities, torch.cat(samples).float().cpu().numpy().tobytes()
