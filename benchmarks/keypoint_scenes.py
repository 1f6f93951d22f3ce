"""Keypoint data: synthetic licence plates and rodents on real photos, and crops of real faces."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from minilearn.plates import CORNERS, draw_face, draw_scene, paste_between, random_corners
from minilearn.tables import write_csv

SPLITS = ("train", "valid", "test")
PHOTO_SIZES = [(640, 480), (800, 600), (1024, 768), (1280, 720), (960, 540), (600, 800), (540, 960)]
BODY_PARTS = ("snout", "left_ear", "right_ear", "tail_base")
FACE_PARTS = {"right_eye": 36, "left_eye": 45, "nose": 30, "right_mouth": 48, "left_mouth": 54, "chin": 8}
LABEL_NOISE = 1.0  # the standard deviation of each training coordinate's error, in pixels

type Scene = tuple[Image.Image, np.ndarray]  # an image, and its keypoints (points, 2) in pixels


def crop_photo(rng: Random, photos: Sequence[Path], size: tuple[int, int]) -> Image.Image:
    with Image.open(rng.choice(photos)) as photo:
        return ImageOps.fit(photo.convert("RGB"), size, Image.Resampling.BILINEAR, centering=(rng.random(),) * 2)


def draw_mosaic(rng: Random, photos: Sequence[Path], size: tuple[int, int]) -> Image.Image:
    """Four photos that meet at a random point."""
    mosaic = Image.new("RGB", size)
    x, y = (round(side * rng.uniform(0.3, 0.7)) for side in size)
    for left, right in ((0, x), (x, size[0])):
        for top, bottom in ((0, y), (y, size[1])):
            mosaic.paste(crop_photo(rng, photos, (right - left, bottom - top)), (left, top))
    return mosaic


def degrade_image(rng: Random, image: Image.Image, max_blur: float) -> Image.Image:
    """Uneven illumination, defocus and sensor noise."""
    level = rng.randint(130, 230)
    light = Image.fromarray(np.array([level + rng.randint(-60, 25) for _ in range(16)], np.uint8).reshape(4, 4))
    image = ImageChops.multiply(image, light.resize(image.size, Image.Resampling.BILINEAR).convert(image.mode))
    image = image.filter(ImageFilter.BoxBlur(rng.uniform(0, max_blur)))
    noise = np.random.default_rng(rng.getrandbits(32)).integers(120, 137, image.size[::-1], np.uint8)
    return ImageChops.add(image, Image.fromarray(noise).convert(image.mode), offset=-128)


def paste_face(rng: Random, photos: Sequence[Path], image: Image.Image, kind: str) -> np.ndarray:
    """Paste a faded `draw_face` of about 7% to 35% of the image's width on a panel, and return its corners."""
    face = draw_face(rng, kind)
    face = ImageEnhance.Color(face).enhance(rng.uniform(0, 1))
    face = Image.blend(face, crop_photo(rng, photos, face.size), rng.uniform(0, 0.45))
    shape = random_corners(rng, image.size, face.width / face.height)
    shape -= shape.mean(0)
    shape *= math.sqrt(image.width * image.height) * 0.08 * 5 ** rng.random() / np.ptp(shape, axis=0).max()
    margin = np.abs(shape).max(0) + 4
    corners = shape + margin + (image.size - 2 * margin) * (rng.betavariate(2, 2), rng.betavariate(2, 2))
    if rng.random() < 0.7:  # a holder or a recess, whose corners resemble the plate's
        panel = corners + shape * rng.uniform(0.08, 0.7) + np.roll(shape, 1, 0) * rng.uniform(-0.03, 0.03)
        paste_between(image, ImageEnhance.Contrast(crop_photo(rng, photos, (96, 48))).enhance(0.4), panel)
    paste_between(image, face, corners)
    return corners


def draw_plate_scene(rng: Random, photos: Sequence[Path]) -> Scene:
    image = draw_mosaic(rng, photos, rng.choice(PHOTO_SIZES))
    for kind in rng.choices(["blank", "bars", "sign"], k=rng.randint(1, 4)):
        paste_face(rng, photos, image, kind)
    corners = paste_face(rng, photos, image, "plate")
    return degrade_image(rng, image, 1.5), corners


def draw_close_up_scene(rng: Random, photos: Sequence[Path]) -> Scene:
    """One plate that spans 60% to 90% of the image."""
    image, face = draw_mosaic(rng, photos, (800, 600)), draw_face(rng)
    shape = random_corners(rng, image.size, face.width / face.height)
    shape -= (shape.min(0) + shape.max(0)) / 2
    shape *= rng.uniform(0.6, 0.9) / (np.ptp(shape, axis=0) / image.size).max()
    margin = shape.max(0) + 4
    corners = shape + margin + (image.size - 2 * margin) * (rng.random(), rng.random())
    paste_between(image, face, corners)
    return degrade_image(rng, image, 3), corners


def draw_library_scene(rng: Random, photos: Sequence[Path]) -> Scene:
    """A large plate on a drawn background, from `minilearn.plates`."""
    return draw_scene(0, seed=rng.getrandbits(32))[:2]


def trace_curve(start: complex, heading: float, length: float, bend: float, count: int) -> np.ndarray:
    """`count` points, as complex numbers, along an arc that turns by `bend` radians."""
    steps = np.exp(1j * (heading + bend * np.linspace(0, 1, count - 1))) * length / (count - 1)
    return start + np.concatenate([[0], steps.cumsum()])


def draw_discs(mask: Image.Image, centres: Sequence[complex], radii: Sequence[float]) -> Image.Image:
    draw = ImageDraw.Draw(mask)
    for centre, radius in zip(centres, radii):
        draw.circle((centre.real, centre.imag), radius, 255)
    return mask


def draw_rodent_scene(rng: Random, photos: Sequence[Path]) -> Scene:
    """A grey frame of 640×480. The animal has any heading, and bends its spine, neck and tail independently."""
    size, scale = (640, 480), 2  # drawn at twice the size, for antialiasing
    canvas_size = (size[0] * scale, size[1] * scale)
    floor = crop_photo(rng, photos, size).convert("L").point(lambda value: 135 + value * 0.45)
    image = floor.resize(canvas_size)
    length, heading, bend = rng.uniform(65, 100) * scale, rng.uniform(0, math.tau), rng.uniform(-1.1, 1.1)
    width = rng.uniform(17, 23) * scale
    spine = trace_curve(0, heading, length, bend, 30)
    spine += complex(rng.uniform(95, 545), rng.uniform(95, 385)) * scale - spine[18]
    head_heading = heading + bend + rng.uniform(-0.7, 0.7)
    head = trace_curve(spine[-1], head_heading, rng.uniform(16, 28) * scale, 0, 12)
    tail = trace_curve(spine[0], heading + math.pi + rng.uniform(-0.6, 0.6), 85 * scale, rng.uniform(-2, 2), 70)
    ears = [head[1] + np.exp(1j * (head_heading + side * rng.uniform(1.4, 1.8))) * width * 0.55 for side in (-1, 1)]
    body_radii = width * np.interp(range(30), [0, 3, 9, 18, 29], [0.15, 0.65, 1, 0.85, 0.55])
    body = draw_discs(Image.new("L", canvas_size), [*spine, *head], [*body_radii, *np.linspace(0.55, 0.1, 12) * width])
    shadow = ImageChops.offset(body, rng.randint(-18, 18), rng.randint(-18, 18)).point(lambda value: value * 0.35)
    image.paste(0, mask=shadow.filter(ImageFilter.BoxBlur(7)))
    droppings = [complex(rng.uniform(0, canvas_size[0]), rng.uniform(0, canvas_size[1])) for _ in range(8)]
    paws = [spine[index] + np.exp(1j * rng.uniform(0, math.tau)) * width for index in (7, 7, 24, 24)]
    image.paste(70, mask=draw_discs(Image.new("L", canvas_size), droppings + paws, [rng.uniform(5, 9)] * 12))
    image.paste(rng.randint(60, 110), mask=draw_discs(Image.new("L", canvas_size), tail, np.linspace(6, 2, 70)))
    fur_level = rng.randint(15, 45)
    fur = crop_photo(rng, photos, (320, 240)).convert("L").point(lambda value: fur_level + value * 0.15)
    image.paste(fur.resize(canvas_size), mask=body)
    image.paste(fur_level + rng.randint(20, 55), mask=draw_discs(Image.new("L", canvas_size), ears, [width * 0.27] * 2))
    points = np.array([head[-1], *ears, spine[0]]) + (0.5 + 0.5j)  # Pillow puts pixel centres at integers
    return degrade_image(rng, image.reduce(scale), 2), np.stack([points.real, points.imag], 1) / scale


CASES: dict[str, tuple[Callable[[Random, Sequence[Path]], Scene], Sequence[str], int]] = {
    "plates": (draw_plate_scene, CORNERS, 360),  # the generator, the keypoints and the number of training images
    "rodent": (draw_rodent_scene, BODY_PARTS, 86),
    "close-ups": (draw_close_up_scene, CORNERS, 86),
    "drawn-plates": (draw_library_scene, CORNERS, 360),
}


def write_scenes(case: str, split: str, photo_directory: Path, output_directory: Path) -> Path:
    """Write one split of `case`, unless it exists, and return its CSV file. No two splits share a photo."""
    draw_case, labels, train_count = CASES[case]
    if (table_path := output_directory / case / split / "keypoints.csv").exists():
        return table_path
    photos = sorted(path for path in photo_directory.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if len(photos) < len(SPLITS):
        raise SystemExit(f"photo_directory must hold at least 3 JPEG files, got {len(photos)} in {photo_directory}.")
    photos = photos[SPLITS.index(split) :: len(SPLITS)]
    columns = [f"{label}_{axis}" for label in labels for axis in "xy"]
    table_path.parent.mkdir(parents=True, exist_ok=True)
    rows = []
    for index in range(train_count if split == "train" else 300):
        rng = Random(f"{case}/{split}/{index}")
        image, points = draw_case(rng, photos)
        image.save(table_path.with_name(name := f"{index:04}.jpg"), quality=rng.randint(50, 90))
        noise = LABEL_NOISE * (split == "train")
        rows.append(
            {"name": name} | {key: round(rng.gauss(x, noise), 2) for key, x in zip(columns, points.ravel().tolist())}
        )
    write_csv(rows, table_path)
    return table_path


def write_faces(split: str, face_directory: Path, output_directory: Path) -> Path:
    """Write a crop around each face of dlib's `examples/faces`, and return the CSV file. `split` is train or test.

    The photos are from PASCAL VOC, and dlib's landmark model labelled them. The directory is in dlib's repository and
    in Debian's source package, but not in the source distribution on PyPI.
    """
    table_path = output_directory / "faces" / split / "keypoints.csv"
    table_path.parent.mkdir(parents=True, exist_ok=True)
    rng, rows = Random(split), []
    for photo in ElementTree.parse(face_directory / f"{split}ing_with_face_landmarks.xml").iter("image"):
        for box in photo.iter("box"):
            side = round(int(box.attrib["width"]) * rng.uniform(1.6, 2.4))
            margin = side - int(box.attrib["width"])
            left, top = (int(box.attrib[key]) - round(margin * rng.uniform(0.3, 0.7)) for key in ("left", "top"))
            with Image.open(face_directory / photo.attrib["file"]) as image:
                crop = image.crop((left, top, left + side, top + side))
            crop.save(table_path.with_name(name := f"{len(rows):04}.png"))
            rows.append({"name": name})
            for label, index in FACE_PARTS.items():
                rows[-1][f"{label}_x"] = int(box[index].attrib["x"]) + 0.5 - left
                rows[-1][f"{label}_y"] = int(box[index].attrib["y"]) + 0.5 - top
    write_csv(rows, table_path)
    return table_path
