"""A tiny labelled DeepLabCut project: a video of two coloured dots, which are the body parts."""

from pathlib import Path

import cv2
import deeplabcut
import numpy as np
import pandas as pd

SIZE = 96
FRAMES = 20
SCORER = "imgbuild"
COLOURS = {"snout": (255, 255, 0), "tail": (0, 0, 255)}


def create(folder):
    """Returns the project's config.yaml."""
    places = np.random.default_rng(0).integers(12, SIZE - 12, (FRAMES, len(COLOURS), 2))
    frames = [draw(each) for each in places]
    video = folder / "dots.avi"
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter_fourcc(*"MJPG"), 10, (SIZE, SIZE))
    for frame in frames:
        writer.write(frame)
    writer.release()

    config = Path(deeplabcut.create_new_project("smoke", SCORER, [str(video)], str(folder)))
    settings = {"bodyparts": list(COLOURS), "skeleton": [list(COLOURS)], "TrainingFraction": [0.8]}
    deeplabcut.auxiliaryfunctions.edit_config(str(config), settings)
    label(config.parent / "labeled-data" / video.stem, frames, places)
    return config


def draw(places):
    frame = np.full((SIZE, SIZE, 3), 110, np.uint8)
    for place, colour in zip(places.tolist(), COLOURS.values()):
        cv2.circle(frame, place, 7, colour, cv2.FILLED)
    return frame


def label(folder, frames, places):
    """Writes the files that the labelling GUI would."""
    names = [f"img{number:03}.png" for number in range(len(frames))]
    for name, frame in zip(names, frames):
        cv2.imwrite(str(folder / name), frame)
    table = pd.DataFrame(
        places.reshape(len(frames), -1).astype(float),
        index=pd.MultiIndex.from_product([["labeled-data"], [folder.name], names]),
        columns=pd.MultiIndex.from_product(
            [[SCORER], list(COLOURS), ["x", "y"]], names=["scorer", "bodyparts", "coords"]
        ),
    )
    table.to_hdf(folder / f"CollectedData_{SCORER}.h5", key="df_with_missing")


def read_table(config, name, **options):
    """The project's one CSV file of that name."""
    (path,) = config.parent.rglob(name)
    return pd.read_csv(path, **options)
