# Publishes a release when a tag such as v1.2.3 is pushed. docs/deploy.md has the repository's settings.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  IMAGE: ${{ vars.IMAGE_REPOSITORY }}

jobs:
  version:
    runs-on: ubuntu-24.04
    outputs:
      version: ${{ steps.check.outputs.version }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: check
        name: Check the tag and the settings
        run: |
          : "${IMAGE:?set the variable IMAGE_REPOSITORY}"
          version=$(python3 -c 'import tomllib; print(tomllib.load(open("Cargo.toml", "rb"))["workspace"]["package"]["version"])')
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "The tag is $GITHUB_REF_NAME, but Cargo.toml has $version." >&2
            exit 1
          fi
          echo "version=$version" >> "$GITHUB_OUTPUT"

  packages:
    needs: version
    strategy:
      matrix:
        # The oldest on offer, since the binary needs about as new a glibc as built it.
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Make the archive and the wheel, and run the demo from each
        run: cargo xtask dist
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ runner.arch }}
          path: |
            target/dist/*.tar.gz
            target/dist/*.whl
          if-no-files-found: error

  image:
    needs: version
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, architecture: amd64}
          - {runner: ubuntu-24.04-arm, architecture: arm64}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      TAG: ${{ needs.version.outputs.version }}-${{ matrix.architecture }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker build --file deploy/Dockerfile --tag "$IMAGE:$TAG" .
      - name: Run the demo in it
        run: docker run --rm --read-only --tmpfs /tmp --cap-drop ALL "$IMAGE:$TAG" demo --once
      - &log-in
        name: Log in to the image's registry
        env:
          REGISTRY_USER: ${{ vars.REGISTRY_USER || github.actor }}
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN || github.token }}
        run: docker login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin <<< "$REGISTRY_TOKEN"
      - run: docker push "$IMAGE:$TAG"

  # Only once everything has been built and tried.
  publish:
    needs: [version, packages, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ needs.version.outputs.version }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          pattern: packages-*
          merge-multiple: true
          path: dist
      - name: Package the chart, with this image as its default
        run: |
          sed --in-place "s|^  repository: postern\$|  repository: $IMAGE|" deploy/helm/postern/values.yaml
          helm package deploy/helm/postern --destination dist
      - name: Write the checksums
        working-directory: dist
        run: sha256sum -- *.tar.gz *.whl *.tgz > SHA256SUMS
      - *log-in
      - name: Give both architectures one tag
        run: docker buildx imagetools create --tag "$IMAGE:$VERSION" "$IMAGE:$VERSION-amd64" "$IMAGE:$VERSION-arm64"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --title "Postern $VERSION" --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}

  pypi:
    if: vars.PUBLISH_TO_PYPI == 'true'
    needs: publish
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: packages-*
          merge-multiple: true
          path: dist
      - run: rm dist/*.tar.gz
      - uses: pypa/gh-action-pypi-publish@release/v1
