# A small cluster for trying the job: a master, two workers and an S3 server. See docs/cluster.md.
name: decontam

x-spark: &spark
  image: decontam-spark
  build: { context: .., dockerfile: docker/Dockerfile }
  environment:
    AWS_ACCESS_KEY_ID: local-example
    AWS_SECRET_ACCESS_KEY: local-example
    AWS_DEFAULT_REGION: us-east-1
    AWS_ENDPOINT_URL: http://s3:9000
    AWS_EC2_METADATA_DISABLED: "true"

services:
  s3:
    image: ${MINIO_IMAGE:-minio/minio}
    entrypoint: [sh, -c, "mkdir -p /data/corpora && exec minio server /data"]
    environment: { MINIO_ROOT_USER: local-example, MINIO_ROOT_PASSWORD: local-example }
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["objects:/data"]

  master:
    <<: *spark
    command: spark-class org.apache.spark.deploy.master.Master --host master
    ports: ["127.0.0.1:8080:8080"]

  worker:
    <<: *spark
    command: spark-class org.apache.spark.deploy.worker.Worker --cores 2 --work-dir /tmp/work spark://master:7077
    deploy: { replicas: 2 }
    depends_on: [master]

  submit:
    <<: *spark
    profiles: [submit]
    entrypoint:
      - sh
      - -c
      - exec spark-submit --master spark://master:7077 --conf "spark.driver.host=$$(hostname -i)" /opt/decontam/jobs/decontaminate.py "$$@"
      - submit
    depends_on: [s3, worker]

volumes:
  objects:
