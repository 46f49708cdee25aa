"""The arguments of the commands that choose a built image for a host."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import click

from builder.cli.options import allow_jit_option, cards_option, debug_option, json_option
from builder.cli.selecting import (
    bundle,
    file_option,
    flag,
    open_matrix,
    read_cards,
    repository_option,
)
from builder.compat.stack import parse_cuda, parse_cudnn
from builder.matrix.axes import parse_version
from builder.matrix.model import Matrix
from builder.prebuilt.fit import Wish
from builder.recipes.values import parse_word


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """The arguments as typed."""

    framework: str
    cards: tuple[str, ...]
    driver: str | None
    version: str | None
    cuda: str | None
    cudnn: str | None
    allow_jit: bool
    repository: str | None
    file: Path | None

    @cached_property
    def matrix(self) -> Matrix:
        return open_matrix(self.file)

    @property
    def repository_name(self) -> str:
        return self.repository or self.matrix.repository

    def wish(self, *, detects: bool = True) -> Wish:
        cards = self.cards or (("auto",) if detects else ())
        named, driver = read_cards(cards, self.driver, self.matrix.facts)
        name = parse_word(self.framework)
        recipe = (
            None
            if any(e.name == name for e in self.matrix.entries)
            else self.matrix.recipes.find(name)
        )
        return Wish(
            name=recipe.name if recipe else name,
            cards=tuple(sorted({arch.card for archs in named.values() for arch in archs})),
            driver=driver,
            version=self.version and flag("--version", parse_version, self.version),
            cuda=flag("--cuda", parse_cuda, self.cuda) if self.cuda else None,
            cudnn=flag("--cudnn", parse_cudnn, self.cudnn) if self.cudnn else None,
            allow_jit=self.allow_jit,
        )


wants_image = bundle(
    "wanted",
    Wanted,
    click.argument("framework"),
    cards_option("A card that it must serve.  [default: this host's, with its driver]", "cards"),
    click.option("--driver", metavar="VERSION", help="The driver that must start it."),
    click.option("--version", metavar="VERSION", help="Only this version of the framework."),
    click.option("--cuda", metavar="X.Y", help="Only this CUDA."),
    click.option("--cudnn", metavar="N|none", help="Only this cuDNN."),
    allow_jit_option,
    repository_option,
    file_option,
    json_option,
    debug_option,
)
