"""The file format of a leakage model."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from leakline.engines.native import installed_file
from leakline.engines.probes import LATCH_COUNT
from leakline.errors import LeaklineError
from leakline.isa.instruction import Form
from leakline.scenario.document import Document, nearest
from leakline.scenario.fields import ONE_OR_MORE, InvalidKey, Table

Operand = Literal["operand_a", "operand_b", "operand_c"]
Signal = Literal["register", Operand, "shifter", "result", "load", "store", "address"]
Source = Literal["rn", "rm", "accumulator", "data", "immediate"]
Sources = Annotated[tuple[Source, ...], Field(max_length=4), ONE_OR_MORE]
VISITS = "visits"  # the component under which a difference in control flow is reported


class Component(Table):
    signals: Annotated[tuple[Signal, ...], Field(min_length=1), ONE_OR_MORE]
    leaks: Literal["weight", "transition", "overwrite"]
    repair: str | None = None

    @model_validator(mode="after")
    def _has_something_to_overwrite(self) -> Self:
        if self.leaks == "overwrite" and not set(self.signals) <= {"register", "store"}:
            raise InvalidKey('only "register" and "store" overwrite anything', "leaks")
        return self


class Route(Table):
    operand_a: Sources = ()
    operand_b: Sources = ()
    operand_c: Sources = ()


class Model(Table):
    name: Annotated[str, Field(pattern=r"^[\w.+-]+$")]
    description: str = ""
    components: Annotated[dict[str, Component], Field(min_length=1, max_length=LATCH_COUNT)]
    routing: dict[str, Route] = {}

    @model_validator(mode="after")
    def _routing_is_whole(self) -> Self:
        """A form left out by mistake would be a blind spot, so each must be named."""
        if VISITS in self.components:
            raise InvalidKey("is leakline's own name for control flow", "components", VISITS)
        forms = [form.value for form in Form]
        for name in self.routing.keys() - forms:
            raise InvalidKey(f"is no form of instruction{nearest(name, forms)}", "routing", name)
        for name, component in self.components.items():
            for signal in (s for s in component.signals if s in Route.model_fields):
                if missing := [form for form in forms if form not in self.routing]:
                    raise InvalidKey(f"lacks {', '.join(missing)}", "routing")
                if not any(getattr(route, signal) for route in self.routing.values()):
                    raise InvalidKey(f"nothing is routed to {signal}", "components", name)
        return self


def model_file(name: str) -> Path:
    """A shipped model by its name, or any model by the path of its file."""
    if name.lower().endswith(".toml"):
        return Path(name)
    shipped = {file.stem: file for file in sorted(installed_file("leakage-models").glob("*.toml"))}
    if name not in shipped:
        raise LeaklineError(f"there is no leakage model {name!r}{nearest(name, shipped)}")
    return shipped[name]


def load_model(name: str) -> Model:
    document = Document.read(model_file(name))
    return document.validate(Model, document.table)
