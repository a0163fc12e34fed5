"""Times Thalweg against its peers, and holds every answer against DuckDB's.

Start at `__main__`. A new suite is a folder of queries and an entry in `suites.SUITES`.
"""
