"""spark-submit jobs/decontaminate.py <the arguments of `decontam run`>"""

import sys

if __name__ == "__main__":
    try:
        from decontam_spark.cli.main import main
    except ImportError as error:
        print(
            f"error: {sys.executable} cannot load decontam-spark ({error}). "
            "Set PYSPARK_DRIVER_PYTHON to a Python that has it.",
            file=sys.stderr,
        )
        sys.exit(2)
    sys.exit(main(["run", *sys.argv[1:]]))
