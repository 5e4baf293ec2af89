"""The bundled trained model. A package only so that the wheel carries it."""
