import re
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
[VERSION] = re.findall(r'__version__ = "(.+)"', (HERE / "hybrid_tf/__init__.py").read_text(encoding="utf-8"))

TENSORFLOW = [
    "keras>=3.16",
    "onnx",
    "scikit-learn>=1.8",
    "tensorflow>=2.22",
    "tensorflow-serving-api>=2.21",
    "tf2onnx>=1.17",
]
TRAIN = [
    *TENSORFLOW,
    "apache-beam>=2.78,<2.80",  # beam_pipelines/local_workers.py leans on its internals.
    "huggingface_hub",
    "tensorboard>=2.22",
    "tensorflow-datasets>=4.9.10",
    # Beam's TFRecord writer and the `tfds` command need these, and do not declare them.
    "google-crc32c",
    "importlib_resources",
    "mlcroissant",
]
SERVE = ["fastapi", "python-multipart", "uvicorn"]
DEMO = ["scikit-image"]
# Only tests and benchmarks take dlib's weights from a package.
DLIB = ["dlib-bin", "face_recognition_models"]
BENCHMARK = [*DLIB, "psutil", "torch==2.13.0"]
DEV = [
    *DLIB,
    "boto3",
    "build",
    "hypothesis",
    "import-linter",
    "jax",
    "mypy",
    "playwright",
    "psutil",
    "pytest",
    "pytest-xdist",
    "ruff",
    "setuptools>=70.1",
    "tf-keras",
    "tifffile",
]

setup(
    name="hybrid-tf",
    version=VERSION,
    description="Face verification with the hybrid ConvNet-RBM of Sun, Wang and Tang",
    long_description=(HERE / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.11",
    packages=find_packages(include=["hybrid_tf*", "beam_pipelines*", "tfds_builders*", "saved_models"]),
    package_data={
        "hybrid_tf": ["py.typed"],
        "hybrid_tf.albums": ["*.html"],
        "hybrid_tf.evaluation": ["*.html"],
        "hybrid_tf.faces": ["graphs.zip"],
        "hybrid_tf.recipes": ["*.toml"],
        "hybrid_tf.server": ["page/*"],
        "saved_models": ["lfw_distilled/*", "lfw_fast/*", "dlib_resnet/*"],
        "": ["*.bib", "*.md", "*.tsv", "*.txt"],
    },
    install_requires=[
        "filelock>=3.14",
        "jinja2",
        "joblib",
        "matplotlib",
        "mtcnn==1.0.0",  # Its weights are part of the alignment that every model was trained on.
        "numpy>=2.2",  # For `savez(allow_pickle=False)`.
        "onnxruntime>=1.24.4",  # Earlier ones let a stranger's graph read an outside file.
        "pillow>=12",
        "pillow-heif>=1.5",
        "platformdirs",
        "pooch",
        "pydantic>=2.7",
        "rich",
        "typer>=0.19",
    ],
    extras_require={
        "tensorflow": TENSORFLOW,
        "train": TRAIN,
        "serve": SERVE,
        "s3": ["boto3"],
        "gpu": [*TENSORFLOW, "tensorflow[and-cuda]"],
        "demo": DEMO,
        "benchmark": TRAIN + SERVE + BENCHMARK,
        "dev": TRAIN + SERVE + DEMO + DEV,
    },
    entry_points={"console_scripts": ["hybrid-tf = hybrid_tf.cli.main:main"]},
)
