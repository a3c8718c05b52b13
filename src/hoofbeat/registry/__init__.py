"""Everything that touches MLflow: tracking, versions and the promotion gate."""
