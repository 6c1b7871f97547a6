// ES5 and no module, so that it runs in the browsers that cannot run the app.

if (!(window.Map && Map.groupBy && Promise.withResolvers && CSS.supports("selector(&)"))) {
  document.getElementById("unsupported-browser").removeAttribute("hidden");
}
