# A release gate. Save it as .github/workflows/judge.yml, and commit judge.yaml, the rubric,
# labels/ and validations/. requirements.txt installs judge-harness from your git URL or wheel.
# The job fails until labels/ decides on these answers: label them with `judge label RUN --bar 0.8`.
# Where nobody can label, add --trust-record.
name: Judge
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - uses: actions/cache@v4 # unchanged answers cost nothing
        with:
          path: .judge
          key: judge-${{ github.run_id }}
          restore-keys: judge-
      # Write the release's answers to answers.jsonl here.
      - name: Grade, and fail unless the whole interval clears the bar
        run: judge run answers.jsonl --max-cost 20 --bar 0.8 --html card.html --markdown card.md
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - if: always() && hashFiles('card.md') != ''
        run: cat card.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: judge
          # A new record or a drift is filed in validations/. Commit it.
          path: |
            card.html
            validations/
