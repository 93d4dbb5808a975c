# From the root of the repository: docker build -f docs/examples/Dockerfile -t highwater .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 make build

FROM debian:stable-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends default-jdk-headless maven \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 1000 highwater
COPY --from=build /src/bin/highwater /usr/local/bin/
USER 1000
WORKDIR /home/highwater
ENV HOME=/home/highwater
# One run for each version leaves its jars and class archives in the image, so pods download nothing.
ARG KAFKA=3.9,4.4
RUN highwater run live-min-isr --runtime process --kafka "$KAFKA" --out warm-up && rm -r warm-up
ENTRYPOINT ["highwater"]
