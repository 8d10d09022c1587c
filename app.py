"""The app's entry script: `streamlit run app.py`. Its settings are beside it, in .streamlit/config.toml."""

from recsys.ui.shell import main

main()
