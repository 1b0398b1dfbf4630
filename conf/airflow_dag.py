"""An Airflow DAG that takes in the day's shards, then checks the output before anything trains on it."""

from datetime import datetime, timedelta

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

HOME = "/opt/decontam"  # a checkout in which scripts/pack has run
INPUT, OUTPUT = "s3://corpora/web", "s3://corpora/web-clean"

with DAG("decontaminate", schedule="@daily", start_date=datetime(2026, 1, 1), catchup=False, max_active_runs=1) as dag:
    clean = SparkSubmitOperator(
        task_id="clean",
        application=f"{HOME}/jobs/decontaminate.py",
        application_args=["--input", INPUT, "--output", OUTPUT, "--benchmark", "standard"],
        archives=f"{HOME}/dist/decontam.tar.gz#environment",
        conf={
            "spark.pyspark.python": "./environment/bin/python",
            "spark.pyspark.driver.python": f"{HOME}/dist/environment/bin/python",
        },
        retries=3,  # each resumes the one before
        retry_delay=timedelta(minutes=3),  # longer than the lease of a run that died on another host
    )
    verify = BashOperator(task_id="verify", bash_command=f"{HOME}/.venv/bin/decontam verify {OUTPUT}")
    clean >> verify
