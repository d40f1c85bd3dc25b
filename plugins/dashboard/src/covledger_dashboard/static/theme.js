// Before the first paint, so that a chosen theme does not flash.
document.documentElement.classList.add("scripted");
if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
