"""AEPsych behind a pipe. It pins other versions of NumPy and BoTorch, so it has its own Python.

Each line in is ["ask"], ["tell", row, score] or ["mean", rows], on the unit cube.
"""

import json
import logging
import sys
import warnings

import torch
from aepsych.config import Config
from aepsych.strategy import SequentialStrategy

CONFIG = """
[common]
parnames = [a, b, c, d, e]
stimuli_per_trial = 1
outcome_types = [continuous]
strategy_names = [first, then]
{parameters}
[first]
generator = SobolGenerator
min_asks = 10
[SobolGenerator]
seed = {seed}
[then]
generator = OptimizeAcqfGenerator
model = GPRegressionModel
min_asks = 1000
[OptimizeAcqfGenerator]
acqf = qLogNoisyExpectedImprovement
restarts = 2
samps = 128
max_gen_time = 0.25
"""


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable()
    torch.set_num_threads(1)
    torch.manual_seed(seed := int(sys.argv[1]))
    bounds = "par_type = continuous\nlower_bound = 0\nupper_bound = 1"
    parameters = "\n".join(f"[{name}]\n{bounds}" for name in "abcde")
    config = Config(config_str=CONFIG.format(parameters=parameters, seed=seed))
    strategy = SequentialStrategy.from_config(config)
    for line in sys.stdin:
        verb, *values = json.loads(line)
        given, answer = [torch.tensor(value, dtype=torch.float64) for value in values], None
        if verb == "ask":
            answer = strategy.gen()[0].tolist()
        elif verb == "tell":
            strategy.add_data(given[0][None], given[1][None])
        elif strategy.model is not None:
            answer = strategy.predict(given[0])[0].tolist()
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
