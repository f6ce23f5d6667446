name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
  id-token: write # cosign signs as this job.
  packages: write
jobs:
  release:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --privileged # For mmdebstrap.
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends binutils bzip2 ca-certificates curl gh git
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: build
          create-args: cmake=4.4
      - name: Build and push
        shell: bash -el {0}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git config --global --add safe.directory "$PWD"
          mkdir -p ~/.docker
          login=$(printf '%s:%s' "$GITHUB_ACTOR" "$GH_TOKEN" | base64 -w 0)
          printf '{"auths": {"ghcr.io": {"auth": "%s"}}}' "$login" >~/.docker/config.json
          hack/release "ghcr.io/${GITHUB_REPOSITORY_OWNER,,}"
          gh release create "$GITHUB_REF_NAME" build/release/* --notes "See CHANGELOG.md."
