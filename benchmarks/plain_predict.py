"""The peer for `minilearn predict`: a plain loop over a two-worker DataLoader. Its arguments are MODEL_FILE FOLDER."""

import csv
import sys

import torch
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

from minilearn.model_file import load_model


def main(file: str, directory: str) -> None:
    saved = load_model(file)
    size = saved.preprocess.height, saved.preprocess.width
    images = ImageFolder(
        directory, v2.Compose([v2.Resize(size), v2.PILToTensor(), v2.ToDtype(torch.float32, scale=True)])
    )
    loader = DataLoader(images, 64, num_workers=2, multiprocessing_context="fork")
    with torch.inference_mode():
        probabilities = torch.cat([saved.model(x).softmax(1) for x, _ in loader])
    confidences, classes = (column.tolist() for column in probabilities.max(1))
    rows = ((path, saved.labels[i], round(p, 4)) for (path, _), i, p in zip(images.samples, classes, confidences))
    csv.writer(sys.stdout).writerows([("name", "label", "confidence"), *rows])


if __name__ == "__main__":
    main(*sys.argv[1:])
