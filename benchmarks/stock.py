"""The three losses in stock transformers, written plainly: the peer of the benchmark and the reference of the tests."""

import torch
from torch.nn import functional
from transformers import Trainer

from hf_cbqg.losses.contrastive import contrastive_loss
from hf_cbqg.training.batching import collate

IGNORED = -100


class StockObjective(torch.nn.Module):
    """The weighted loss of a batch, and its three terms."""

    def __init__(self, generator, reconstructor, args, gumbel_softmax=None):
        super().__init__()
        self.generator, self.args = generator, args
        self.frozen = [reconstructor.eval().requires_grad_(False)]  # In a list, so that train() passes it by.
        self.gumbel_softmax = gumbel_softmax or (lambda logits, _, tau: functional.gumbel_softmax(logits, tau, True))

    def forward(self, input_ids, labels, keys):
        args, (reconstructor,) = self.args, self.frozen
        pad = self.generator.config.pad_token_id
        answers = {"input_ids": input_ids.where(input_ids != IGNORED, pad), "attention_mask": input_ids != IGNORED}
        questions = {"input_ids": labels.where(labels != IGNORED, pad), "attention_mask": labels != IGNORED}

        output = self.generator(**answers, labels=labels, use_cache=False)
        generation = output.loss
        if not (args.contrastive_weight or args.reconstruction_weight):
            return {"loss": generation}
        if args.label_smoothing_factor:
            generation = functional.cross_entropy(output.logits.mT, labels, label_smoothing=args.label_smoothing_factor)

        partners = questions if args.contrastive_positive == "question" else answers
        positives = self.generator.get_encoder()(**partners)
        vectors = [
            states[:, 0] if args.contrastive_pooling == "first" else (states * mask).sum(1) / mask.sum(1)
            for states, mask in (
                (output.encoder_last_hidden_state, answers["attention_mask"][..., None]),
                (positives.last_hidden_state, partners["attention_mask"][..., None]),
            )
        ]
        contrast = contrastive_loss(*vectors, keys, args.contrastive_temperature) / (2 * len(keys))

        one_hot = self.gumbel_softmax(output.logits.float(), labels, args.gumbel_temperature)
        embedding = reconstructor.get_input_embeddings()
        reconstruction = reconstructor(
            inputs_embeds=one_hot @ embedding.weight * embedding.embed_scale,
            attention_mask=questions["attention_mask"],
            labels=input_ids,
            use_cache=False,
        ).loss

        terms = generation, contrast, reconstruction
        loss = sum(weight * term for weight, term in zip(args.loss_weights, terms, strict=True))
        return {"loss": loss, "terms": torch.stack(terms).detach()}


def stock_trainer(generator, reconstructor, args, pairs, **kwargs):
    """A stock `Trainer` over tokenized pairs. Its default optimizer is fused AdamW, and BART's attention is SDPA."""
    objective = StockObjective(generator, reconstructor.to(args.device), args)
    return Trainer(objective, args, data_collator=collate, train_dataset=pairs, **kwargs)
