// Prism reads this as it loads. Left to itself, it would rewrite the page's code as HTML.
window.Prism = { manual: true, disableWorkerMessageHandler: true };
