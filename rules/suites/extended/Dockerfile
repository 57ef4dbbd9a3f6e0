# What this suite needs, on top of the canonical suite's image:
#   docker build --tag mmbt-suites rules/suites/canonical
#   docker build --tag mmbt-extended rules/suites/extended
ARG BASE=mmbt-suites
FROM ${BASE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-dejavu-core libreoffice-calc \
        libreoffice-impress libreoffice-writer poppler-utils python3-openpyxl \
    && rm -rf /var/lib/apt/lists/*
