# One image for driver, master and workers. From the repository's root:
#     docker build -f docker/Dockerfile -t decontam-spark .
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jre-headless procps tini \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/decontam
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY decontam_spark decontam_spark
COPY jobs jobs
COPY docker/entrypoint docker/entrypoint
RUN pip install --no-cache-dir -c constraints.txt . \
    && python -P -m decontam_spark.precompile \
    && rm -rf /root/.cache \
    && ln -s "$(python -c 'import pyspark; print(pyspark.__path__[0])')" /opt/spark \
    && useradd --create-home --uid 185 spark

ENV SPARK_HOME=/opt/spark PYSPARK_PYTHON=python3
USER spark
WORKDIR /home/spark
ENTRYPOINT ["tini", "--", "/opt/decontam/docker/entrypoint"]
CMD ["decontam", "--help"]
