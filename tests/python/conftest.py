import os

# Read by `datasets` when it is imported. No test may reach the Hub.
os.environ["HF_HUB_OFFLINE"] = os.environ["HF_DATASETS_OFFLINE"] = "1"
