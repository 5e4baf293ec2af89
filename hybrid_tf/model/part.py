"""What the parts of a hybrid share."""

from typing import Any, Self

from hybrid_tf.presets.architecture import Architecture, architecture_adapter


class Part:
    """For a layer that an Architecture describes. Its shapes are known, so it is built at once."""

    architecture: Architecture

    def get_config(self) -> dict[str, Any]:
        described = {"architecture": architecture_adapter().dump_python(self.architecture, mode="json")}
        return super().get_config() | described  # type: ignore[misc]

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(
            **config | {"architecture": architecture_adapter().validate_python(config["architecture"])}
        )
