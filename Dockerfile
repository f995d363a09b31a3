# `dkt serve`. docs/serving.md says how to run it.
FROM python:3.14-slim

WORKDIR /source
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt ".[postgres,s3]" \
    && useradd --create-home dkt \
    && install --directory --owner dkt --mode 700 /data

USER dkt
WORKDIR /data
ENV DKT_HOME=/data
EXPOSE 5001
HEALTHCHECK --start-period=2m CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:5001/ready')"]
ENTRYPOINT ["dkt", "serve", "--host", "0.0.0.0"]
