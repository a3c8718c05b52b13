# One image for MLflow, Prefect and the worker. Build it from the repository's root: docker compose does.
FROM python:3.12-slim

# LightGBM and XGBoost need OpenMP, and figures need a font for Chinese, Japanese and Korean labels.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv

ENV UV_PROJECT_ENVIRONMENT=/opt/hoofbeat UV_NO_CACHE=1 PATH=/opt/hoofbeat/bin:$PATH
WORKDIR /source
COPY pyproject.toml uv.lock README.md LICENSE ./
RUN uv sync --frozen --no-dev --extra postgres --no-install-project
COPY src src
RUN uv sync --frozen --no-dev --extra postgres --no-editable

RUN useradd --uid 1000 --create-home hoofbeat && install --directory --owner hoofbeat /artifacts /workspace
USER hoofbeat
WORKDIR /workspace
CMD ["hoofbeat", "--help"]
