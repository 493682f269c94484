# A release gate. Save it as .github/workflows/judge.yml, and commit judge.yaml, the rubric,
# labels/ and validations/. requirements.txt installs judge-harness from your git URL or wheel.
# The job fails until labels/ decides on these answers: label them with `judge label RUN --bar 0.8`.
# Where nobody can label, add --trust-record.
name: Judge
on: pull_request
permissions: {}
concurrency: judge-${{ github.ref }} # so that an older card never replaces a newer one
jobs:
  gate:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - uses: actions/cache/restore@v4 # unchanged answers cost nothing
        with:
          path: .judge
          key: judge-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: judge-
      # Write the release's answers to answers.jsonl here.
      - name: Grade, and fail unless the whole interval clears the bar
        run: judge run answers.jsonl --max-cost 20 --bar 0.8 --html card.html --markdown card.md
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - if: always() # the replies are paid for, whatever the decision
        uses: actions/cache/save@v4
        with:
          path: .judge
          key: judge-${{ github.run_id }}-${{ github.run_attempt }}
      - if: always() && hashFiles('card.md') != ''
        run: cat card.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: judge
          overwrite: true
          # A new record or a drift is filed in validations/. Commit it.
          path: |
            card.html
            card.md
            validations/

  # A job of its own, so that the pull request's code never runs with the right to write.
  comment:
    needs: gate
    # Also after a hold. A fork's token cannot write; its card is in the run's summary.
    if: ${{ !cancelled() && !github.event.pull_request.head.repo.fork }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v4
        continue-on-error: true
        with:
          name: judge
      - name: Post the card, or update the earlier one
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          # An earlier "Ship" must not stand for a commit that got no card.
          [ -s card.md ] || printf '## Judge Report Card\n\nNo card was made. See the log.\n' > card.md
          earlier=$(gh api --paginate "$ISSUES/$NUMBER/comments" --jq '.[]
            | select(.user.login == "github-actions[bot]")
            | select(.body | startswith("## Judge Report Card")) | .id')
          if [ -n "$earlier" ]; then
            gh api --silent -X PATCH "$ISSUES/comments/${earlier##*$'\n'}" -F body=@card.md
          else
            gh api --silent "$ISSUES/$NUMBER/comments" -F body=@card.md
          fi
