"""Everyday sentences from a pretrained language model, with what it expected before each word."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

MODEL, REVISION = "HuggingFaceTB/SmolLM2-135M", "93efa2f097d58c2a74874c7e644dbc9b0cee75a2"
_BATCH, _STEPS, _EXAMPLES = 192, 26, 3
_KEPT, _DRAWN_FROM = 160, 60  # of the likeliest tokens
_TITLES = (
    "Things that people say every day",
    "Common phrases in everyday conversation",
    "Short text messages to family and friends",
    "What a patient might say to a nurse or a carer",
    "Everyday English sentences",
    "Simple sentences about daily life",
    "Things that people say at home",
    "Small talk, questions and answers",
)
_SAYINGS = (  # model-written, and only to set the tone
    *("Could you pass me that towel?", "I'm not sure about that.", "We had fun at the beach."),
    *("My shoulder is sore again.", "Where did you put the keys?", "That sounds good to me."),
    *("I need to charge my phone.", "Please wait a moment.", "It's getting late."),
    *("How was the trip?", "I do not like this song.", "Let's order a pizza."),
    *("Thanks for the card.", "The train leaves at noon.", "I want to sit outside."),
    *("Are they coming on Friday?", "She is at work until five.", "I am a bit dizzy."),
    *("Sorry, I forgot to reply.", "What should we cook?", "You look well."),
    *("Can I have another pillow?", "I think he is right.", "Don't forget the milk."),
)


class Position(NamedTuple):
    """A place between words: the line so far, the word or mark that came, and what might have."""

    before: str
    came: str
    first_token: int
    tokens: NDArray[np.int32]
    probabilities: NDArray[np.float16]


def load() -> tuple[Any, Any]:
    """The model and its tokeniser, from the Hugging Face hub."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model = AutoModelForCausalLM.from_pretrained(MODEL, revision=REVISION, dtype=torch.float32)
    return model.eval(), AutoTokenizer.from_pretrained(MODEL, revision=REVISION)


@torch.inference_mode()
def batch(model: Any, tokeniser: Any, seed: int) -> Iterator[Position]:
    """Continue one list of sayings in many ways."""
    random, draws = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    examples = "".join(f"- {text}\n" for text in random.choice(_SAYINGS, _EXAMPLES, False))
    prompt = tokeniser(f"{_TITLES[seed % len(_TITLES)]}:\n{examples}-", return_tensors="pt")
    found = model(prompt.input_ids, logits_to_keep=1)
    (cache := found.past_key_values).batch_repeat_interleave(_BATCH)
    logits, steps = found.logits.expand(_BATCH, -1, -1), []
    for step in range(_STEPS):
        chances, tokens = logits[:, -1].softmax(-1).topk(_KEPT)
        drawn = tokens.gather(1, torch.multinomial(chances[:, :_DRAWN_FROM], 1, generator=draws))
        steps.append((drawn[:, 0].numpy(), tokens.int().numpy(), chances.half().numpy()))
        if step + 1 < _STEPS:
            logits = model(drawn, cache=cache).logits
    for row in range(_BATCH):
        texts = [tokeniser.decode(drawn[row]) for drawn, _, _ in steps]
        for at, (drawn, tokens, chances) in enumerate(steps):
            line = ("-" + "".join(texts[:at])).rpartition("\n")[2].replace("’", "'")
            came = re.match(
                r"( [A-Za-z']+(?=[^A-Za-z'])|[.,?!])", "".join(texts[at:]).replace("’", "'")
            )
            if came and re.fullmatch(r"-[ A-Za-z'.,?!]*", line):
                yield Position(
                    line[1:], came[0].strip(), int(drawn[row]), tokens[row], chances[row]
                )
