"""Score heads that were fitted to float32 and to bfloat16 features, in a model that predicts in float32.

A third of each data set's training images is held out; no test set is scored. The products are computed in float32
from bfloat16 operands and then rounded, as bfloat16 instructions do, so that this is quick on any CPU.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from measure import write_record

from minilearn.data import Batches
from minilearn.learner import accuracy, predict_batches
from minilearn.sources import open_source
from minilearn.torch_internals import TorchDispatchMode, tree_map_only
from minilearn.transfer import backbone_preprocess, transfer_learner

PRODUCTS = (torch.ops.aten.convolution.default, torch.ops.aten.addmm.default, torch.ops.aten.mm.default)


class EmulateBfloat16(TorchDispatchMode):
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in PRODUCTS and args[0].dtype == torch.bfloat16:
            return func(*tree_map_only(torch.Tensor, torch.Tensor.float, args), **kwargs or {}).bfloat16()
        return func(*args, **kwargs or {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="+", metavar="DATA")
    runs = []
    for path in parser.parse_args().datasets:
        data = open_source(path).load(backbone_preprocess(), valid_fraction=0)
        train, held_out = map(data.train.subset, data.get_folds(3)[0])
        data, features = replace(data, train=train, valid=None, test=None), None
        for precision in ("fp32", "bf16"):
            with EmulateBfloat16():
                model = transfer_learner(data, precision=precision, progress=False).model
            features = predict_batches(model[:-1], Batches(held_out, 8))[0] if features is None else features
            logits = model.head(features).detach()
            scores = {"accuracy": accuracy(logits, held_out.y), "loss": F.cross_entropy(logits, held_out.y).item()}
            runs.append({"dataset": path.name, "precision": precision, "images": len(held_out), **scores})
    write_record("bfloat16-features", {"runs": runs})


if __name__ == "__main__":
    main()
