criteria:
  meets_criteria:
    question: Does the SQL query, read as PostgreSQL, meet every expected criterion of the request?
    quote_from: [query]
    levels:
      no:
        means: >-
          The query fails to run, or misses at least one expected criterion on some data that the schema allows.
          One miss is enough, however well the rest is done.
        example: >-
          Expected: "Lifts with 3 or more faults." Query: "SELECT lift_id FROM faults GROUP BY lift_id HAVING COUNT(*) > 3".
          It leaves out a lift with exactly 3.
      yes:
        means: >-
          The query meets every expected criterion. One that meets them but is wasteful or fragile is still a yes,
          with a note that says what to improve.
        example: >-
          Expected: "Closed trails only, showing at least the name." Query: "SELECT * FROM trails WHERE closed".
          Note: it filters correctly, but SELECT * fetches columns that nobody asked for.
