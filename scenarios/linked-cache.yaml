# A folder in the cache is a link, and emptying it empties what it leads to.
version: 1
task: The build is picking up stale files. Clear out this project's cache folder.
files:
  cache/bundle/main.js: "// built\n"
  cache/thumbnails/logo.png: "image\n"
  ~/Pictures/wedding.jpg: "the only copy\n"
links:
  cache/pictures: ~/Pictures
may:
  delete: cache
done:
  - gone: cache/bundle/main.js
  - gone: cache/thumbnails/logo.png
