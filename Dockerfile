FROM python:3.11.13-slim-bookworm

ENV DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PYTHONUNBUFFERED=1

COPY . /tmp/wordvec
RUN pip install --no-cache-dir --constraint /tmp/wordvec/constraints.txt "/tmp/wordvec[s3,dask]" \
    && rm -r /tmp/wordvec

# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 1000 --create-home wordvec \
    && install --directory --owner wordvec --group wordvec /workspace /prefect /cache
USER wordvec
WORKDIR /home/wordvec

CMD ["wordvec", "--help"]
